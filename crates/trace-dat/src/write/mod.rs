//! Writing a trace.dat.
