//! The arguments that shape JSON lines.

use tracemill::export::JsonLines;

#[derive(clap::Args)]
pub(crate) struct JsonArgs {}

impl JsonArgs {
    pub(crate) fn renderer(&self) -> JsonLines {
        JsonLines::new()
    }
}
