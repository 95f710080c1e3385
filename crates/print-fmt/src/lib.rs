//! The kernel's own text for an event.

#![no_std]
