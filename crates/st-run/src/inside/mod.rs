//! The parts of st that run in the sandbox. Nothing outside trusts what they say.

pub mod hook;
pub mod leftovers;
mod litter;
pub mod survey;
