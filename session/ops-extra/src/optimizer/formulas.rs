//! What each optimiser does to one element. The loops have no calls, so that they are vectorised.

use std::ops::{AddAssign, SubAssign};

use num_complex::{Complex32, Complex64, ComplexFloat};
use runtime::{OpResult, bail, ensure};

use super::Method;

/// Changes runs of the variables' elements, each as long as the run of the gradient.
pub type Formula<T> = Box<dyn Fn(&mut [&mut [T]], &[T]) + Sync>;

pub trait Field: ComplexFloat + AddAssign + SubAssign + Sync + 'static {
    /// The square root. [`ComplexFloat`]'s may be libm's, which no loop is vectorised around.
    fn root(self) -> Self;
}

macro_rules! fields {
    ($($type:ty),+) => {$(
        impl Field for $type {
            #[inline]
            fn root(self) -> Self {
                <$type>::sqrt(self)
            }
        }
    )+};
}

fields!(f32, f64, Complex32, Complex64);

pub trait Real: Field + ComplexFloat<Real = Self> + PartialOrd {}
impl Real for f32 {}
impl Real for f64 {}

/// A [`Formula`] from its work on one element of each variable and of the gradient.
macro_rules! formula {
    (|$($x:ident),+; $g:ident| $body:expr) => {
        Box::new(move |values: &mut [&mut [T]], gradient: &[T]| {
            let [$($x),+] = values else { return };
            $(let $x = &mut $x[..gradient.len()];)+
            for at in 0..gradient.len() {
                let ($($x),+, $g) = ($(&mut $x[at]),+, gradient[at]);
                $body;
            }
        })
    };
}

/// The methods that compare nothing, and so suit complex numbers too.
pub fn unordered<T: Field>(method: Method, scalars: &[T]) -> Option<Formula<T>> {
    let one = T::one();
    Some(match (method, scalars) {
        (Method::GradientDescent, &[lr]) => formula!(|x; g| *x -= g * lr),
        (Method::Momentum { nesterov }, &[lr, momentum]) => formula!(|x, sum; g| {
            *sum = *sum * momentum + g;
            *x -= if nesterov { g * lr + *sum * momentum * lr } else { *sum * lr };
        }),
        (Method::Velocity { nesterov }, &[lr, momentum]) => formula!(|x, velocity; g| {
            *velocity = *velocity * momentum - g * lr;
            *x += if nesterov { *velocity * momentum - g * lr } else { *velocity };
        }),
        (Method::Adam { nesterov }, &[power1, power2, lr, beta1, beta2, epsilon]) => {
            let lr = unbiased(lr, power1, power2);
            formula!(|x, mean, square; g| {
                approach(mean, g, beta1);
                approach(square, g * g, beta2);
                let direction = if nesterov { g * (one - beta1) + beta1 * *mean } else { *mean };
                *x -= direction * lr / (square.root() + epsilon);
            })
        }
        (Method::Adagrad { accumulates, .. }, &[lr, ref epsilon @ ..]) => {
            let epsilon = epsilon.first().copied().unwrap_or(T::zero());
            formula!(|x, squares; g| {
                *squares = if accumulates { *squares + g * g } else { *squares };
                *x -= g * lr / (squares.root() + epsilon);
            })
        }
        (Method::Adadelta, &[lr, rho, epsilon]) => formula!(|x, square, step_square; g| {
            *square = *square * rho + g * g * (one - rho);
            let step = (*step_square + epsilon).root() / (*square + epsilon).root() * g;
            *x -= step * lr;
            *step_square = *step_square * rho + step * step * (one - rho);
        }),
        (Method::RmsProp, &[lr, rho, momentum, epsilon]) => formula!(|x, square, step; g| {
            approach(square, g * g, rho);
            *step = *step * momentum + g * lr / (*square + epsilon).root();
            *x -= *step;
        }),
        (Method::CenteredRmsProp, &[lr, rho, momentum, epsilon]) => {
            formula!(|x, mean, square, step; g| {
                approach(square, g * g, rho);
                approach(mean, g, rho);
                *step = *step * momentum + g * lr / (*square - *mean * *mean + epsilon).root();
                *x -= *step;
            })
        }
        _ => return None,
    })
}

pub fn real<T: Real>(method: Method, scalars: &[T]) -> OpResult<Formula<T>> {
    if let Some(formula) = unordered(method, scalars) {
        return Ok(formula);
    }
    let (zero, one) = (T::zero(), T::one());
    Ok(match (method, scalars) {
        (Method::ProximalGradientDescent, &[lr, l1, l2]) => {
            formula!(|x; g| *x = proximal(*x, g, lr, l1, l2))
        }
        (Method::ProximalAdagrad, &[lr, l1, l2]) => formula!(|x, squares; g| {
            *squares += g * g;
            *x = proximal(*x, g, lr / squares.root(), l1, l2);
        }),
        (Method::AmsGrad, &[power1, power2, lr, beta1, beta2, epsilon]) => {
            let lr = unbiased(lr, power1, power2);
            formula!(|x, mean, square, peak; g| {
                approach(mean, g, beta1);
                approach(square, g * g, beta2);
                *peak = larger(*peak, *square);
                *x -= *mean * lr / (peak.root() + epsilon);
            })
        }
        (Method::AdaMax, &[power1, lr, beta1, beta2, epsilon]) => formula!(|x, mean, peak; g| {
            approach(mean, g, beta1);
            *peak = larger(beta2 * *peak, g.abs());
            *x -= lr / (one - power1) * (*mean / (*peak + epsilon));
        }),
        (Method::AdagradDualAveraging, &[lr, l1, l2, steps]) => formula!(|x, sum, squares; g| {
            *sum += g;
            *squares += g * g;
            let kept = if l1 > zero { shrunk(*sum, l1 * steps) } else { *sum };
            *x = -lr * kept / (l2 * steps * lr + squares.root());
        }),
        (Method::Ftrl { scales_linear, .. }, &[lr, l1, l2, ref shrinkage @ .., power]) => {
            let settings = [lr, l1, l2, shrinkage.first().copied().unwrap_or(zero)];
            if power + power == -one {
                ftrl(settings, scales_linear, T::root)
            } else {
                ftrl(settings, scales_linear, move |squares| squares.powf(-power))
            }
        }
        (Method::AddSign, &[lr, alpha, decay, beta]) => {
            by_agreement(lr, beta, |agreement| alpha + decay * agreement)
        }
        (Method::PowerSign, &[lr, log_base, decay, beta]) => {
            by_agreement(lr, beta, |agreement| (log_base * decay * agreement).exp())
        }
        _ => bail!("{method:?} does not take {} scalars", scalars.len()),
    })
}

/// Only these steps refuse a scalar of the wrong sign in TensorFlow, so only these do here.
pub fn check_signs<T: Real>(method: Method, is_sparse: bool, scalars: &[T]) -> OpResult<()> {
    let allows_zero_rate = match method {
        Method::Ftrl { scales_linear, .. } if is_sparse => scales_linear,
        Method::ProximalAdagrad => false,
        _ => return Ok(()),
    };
    for (&name, &value) in method.scalars().iter().zip(scalars) {
        let (is_valid, wanted) = match name {
            "lr" if !allows_zero_rate => (value > T::zero(), "positive"),
            "lr_power" => (value <= T::zero(), "zero or negative"),
            _ => (value >= T::zero(), "zero or positive"),
        };
        ensure!(is_valid, "{name} must be {wanted}");
    }
    Ok(())
}

fn ftrl<T: Real>(
    [lr, l1, l2, shrinkage]: [T; 4],
    scales_linear: bool,
    power: impl Fn(T) -> T + Sync + 'static,
) -> Formula<T> {
    let (scale, divisor) = if scales_linear { (lr, T::one()) } else { (T::one(), lr) };
    let (l1, l2, shrinkage) = (l1 * scale, (l2 + l2) * scale, shrinkage + shrinkage);
    formula!(|x, squares, linear; g| {
        let before = power(*squares);
        *squares += g * g;
        let after = power(*squares);
        *linear += (g + shrinkage * *x) * scale - (after - before) / divisor * *x;
        let free = (l1 * sign(*linear) - *linear) / (after / divisor + l2);
        *x = if linear.abs() > l1 { free } else { T::zero() };
    })
}

/// Scales the step by whether the gradient has the sign of its moving average: -1, 0 or 1.
fn by_agreement<T: Real>(lr: T, beta: T, scale: impl Fn(T) -> T) -> Formula<T> {
    let (zero, one) = (T::zero(), T::one());
    let [against, neither, along] = [-one, zero, one].map(|agreement| lr * scale(agreement));
    formula!(|x, mean; g| {
        *mean = *mean * beta + g * (one - beta);
        let agreement = sign(g) * sign(*mean);
        let otherwise = if agreement < zero { against } else { neither + agreement };
        *x -= g * if agreement > zero { along } else { otherwise };
    })
}

/// Adam's rate, with both averages' bias towards zero taken out.
fn unbiased<T: Field>(lr: T, power1: T, power2: T) -> T {
    lr * (T::one() - power2).root() / (T::one() - power1)
}

#[inline]
fn approach<T: Field>(average: &mut T, value: T, decay: T) {
    *average += (value - *average) * (T::one() - decay);
}

#[inline]
fn proximal<T: Real>(x: T, g: T, lr: T, l1: T, l2: T) -> T {
    let moved = x - g * lr;
    (if l1 > T::zero() { shrunk(moved, lr * l1) } else { moved }) / (T::one() + l2 * lr)
}

#[inline]
fn shrunk<T: Real>(x: T, by: T) -> T {
    sign(x) * larger(x.abs() - by, T::zero())
}

#[inline]
fn larger<T: Real>(a: T, b: T) -> T {
    if a < b { b } else { a }
}

/// Zero and NaN are their own signs.
#[inline]
fn sign<T: Real>(x: T) -> T {
    let otherwise = if x < T::zero() { -T::one() } else { x };
    if x > T::zero() { T::one() } else { otherwise }
}
