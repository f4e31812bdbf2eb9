//! Input as people write it, and input that is too large or too deep.
