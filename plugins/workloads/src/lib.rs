//! What the built-in plugins share.
