"""An import is read and checked whole, staged out of sight in short transactions, and then published."""
