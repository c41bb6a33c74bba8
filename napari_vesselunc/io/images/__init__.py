"""Image files and arrays, as upright RGB with square pixels."""
