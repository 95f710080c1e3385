//! The derive macro that binds a struct to an event.
