//! What must hold of each parser that we wrote, whatever its input. A `check` panics where it does not.
//!
//! `cargo test` runs them on seeded changes to samples, and `fuzz/run` under libFuzzer.

pub mod capacity;
pub mod json;
pub mod master;
pub mod names;
pub mod nodes;
pub mod rpc;
pub mod sasl;
#[cfg(test)]
mod tests;
pub mod xml;

/// Whether a refusal is for nesting, which rewriting a document may deepen by a level.
fn is_too_deep(error: &impl ToString) -> bool {
    error.to_string().contains("levels deep")
}
