//! A tracefs tree, live or saved.
