//! Keys of `affine`, `vector`, `index` and `complex`.

keys! { from super::upstream::END;
    CONDITION = "condition",
    DISJOINT = "disjoint",
    IS_DATA_CACHE = "isDataCache",
    IS_WRITE = "isWrite",
    LOCALITY_HINT = "localityHint",
    LOWER_BOUNDS_GROUPS = "lowerBoundsGroups",
    LOWER_BOUNDS_MAP = "lowerBoundsMap",
    LOWER_BOUND_MAP = "lowerBoundMap",
    PRED = "pred",
    REDUCTIONS = "reductions",
    STATIC_BASIS = "static_basis",
    STEP = "step",
    STEPS = "steps",
    UPPER_BOUNDS_GROUPS = "upperBoundsGroups",
    UPPER_BOUNDS_MAP = "upperBoundsMap",
    UPPER_BOUND_MAP = "upperBoundMap",
}
