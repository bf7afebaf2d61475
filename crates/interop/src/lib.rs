//! SPIR mangling and GCC plugin JSON as views of plainc's types.
