//! The self-describing EventHeader payload.

#![no_std]
