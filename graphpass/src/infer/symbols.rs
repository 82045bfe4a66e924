//! Unknown dimensions, and products of them.

use ndtensor::DType;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Dim, Fact};

/// The most dimensions that a fact may have, and the most symbols in a product.
const MAX_RANK: usize = 32;

/// A positive number times some plain symbols, which are sorted.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Product {
    factor: i64,
    symbols: SmallVec<[u32; 4]>,
}

#[derive(Default)]
pub(super) struct Symbols {
    count: u32,
    /// The symbols that stand for products, both ways round.
    products: FxHashMap<u32, Product>,
    names: FxHashMap<Product, u32>,
}

/// A symbol in a declared fact comes from another inference, where it meant something else.
pub(super) fn forget(fact: Fact) -> Fact {
    let is_symbol = |dim: &Dim| matches!(dim, Dim::Symbol(_));
    if !fact.shape().into_iter().chain(fact.elements()).flatten().any(is_symbol) {
        return fact;
    }
    let plain = |dim: &Dim| if is_symbol(dim) { Dim::Unknown } else { dim.clone() };
    let shape = fact.shape().map(|dims| dims.iter().map(plain));
    shape.into_iter().fold(Fact::UNKNOWN.with_dtype(fact.dtype()), Fact::with_shape)
}

impl Symbols {
    fn fresh(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    /// Gives each unknown dimension a symbol, so that later nodes can tell that they share it, and
    /// drops what is too large to track or does not fit the element type.
    pub(super) fn name_unknowns(&mut self, fact: Fact) -> Fact {
        let bare = Fact::UNKNOWN.with_dtype(fact.dtype());
        let Some(shape) = fact.shape().filter(|shape| shape.len() <= MAX_RANK) else { return bare };
        let is_settled = |dim: &Dim| matches!(dim, Dim::Known(0..) | Dim::Symbol(_));
        if !shape.iter().all(is_settled) {
            let settle = |dim: &Dim| match is_settled(dim) {
                true => dim.clone(),
                false => Dim::Symbol(self.fresh()),
            };
            return bare.with_shape(shape.iter().map(settle));
        }
        let Some(elements) = fact.elements() else { return fact };
        let fits = |element: &Dim| match (fact.dtype(), element) {
            (Some(DType::I32), Dim::Known(number)) => i32::try_from(*number).is_ok(),
            (dtype, _) => matches!(dtype, Some(DType::I32 | DType::I64)),
        };
        let is_tracked = elements.len() <= Fact::MAX_ELEMENTS
            && elements.iter().all(fits)
            && self.product(shape) == Dim::from(elements.len());
        if is_tracked { fact } else { bare.with_shape(shape.iter().cloned()) }
    }

    pub(super) fn product<'a>(&mut self, dims: impl IntoIterator<Item = &'a Dim>) -> Dim {
        let mut total = Product { factor: 1, symbols: SmallVec::new() };
        for dim in dims {
            let Some(next) = self.expand(dim) else { return Dim::Unknown };
            let Some(factor) = total.factor.checked_mul(next.factor) else { return Dim::Unknown };
            total.factor = factor;
            total.symbols.extend(next.symbols);
        }
        self.name(total)
    }

    /// `dim` over `divisor`, if that surely leaves no remainder.
    pub(super) fn exact_quotient(&mut self, dim: &Dim, divisor: i64) -> Dim {
        match self.expand(dim) {
            Some(Product { factor, symbols }) if divisor > 0 && factor % divisor == 0 => {
                self.name(Product { factor: factor / divisor, symbols })
            }
            _ => Dim::Unknown,
        }
    }

    fn expand(&self, dim: &Dim) -> Option<Product> {
        match *dim {
            Dim::Known(factor) => Some(Product { factor, symbols: SmallVec::new() }),
            Dim::Symbol(symbol) => {
                let plain = || Product { factor: 1, symbols: smallvec![symbol] };
                Some(self.products.get(&symbol).cloned().unwrap_or_else(plain))
            }
            _ => None,
        }
    }

    fn name(&mut self, mut product: Product) -> Dim {
        product.symbols.sort_unstable();
        match (product.factor, &product.symbols[..]) {
            (factor @ 0, _) | (factor, []) => Dim::Known(factor),
            (1, &[symbol]) => Dim::Symbol(symbol),
            (factor, symbols) if factor < 0 || symbols.len() > MAX_RANK => Dim::Unknown,
            _ => Dim::Symbol(self.names.get(&product).copied().unwrap_or_else(|| {
                let symbol = self.fresh();
                self.products.insert(symbol, product.clone());
                self.names.insert(product, symbol);
                symbol
            })),
        }
    }
}
