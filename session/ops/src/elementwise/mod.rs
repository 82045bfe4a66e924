//! Ops on each element alone, with broadcasting.

mod add;
mod binary;
mod broadcast;
mod cast;
mod compare;
mod components;
pub mod special;
mod stages;
mod unary;

pub use self::{
    add::*, binary::*, broadcast::*, cast::*, compare::*, components::*, stages::*, unary::*,
};
