//! Development chores for plainc.

fn main() {}
