//! Node bindings: translation only.
