//! Keys of TOSA.

keys! { from super::structured::END;
    ACC_TYPE = "acc_type",
    AXIS = "axis",
    DILATION = "dilation",
    INPUT_UNSIGNED = "input_unsigned",
    INVERSE = "inverse",
    KERNEL = "kernel",
    LOCAL_BOUND = "local_bound",
    MAX_VAL = "max_val",
    MIN_VAL = "min_val",
    MODE = "mode",
    NAN_MODE = "nan_mode",
    OUTPUT_UNSIGNED = "output_unsigned",
    OUT_PAD = "out_pad",
    PAD = "pad",
    PERMS = "perms",
    PER_CHANNEL = "per_channel",
    ROUND = "round",
    SCALE32 = "scale32",
    SCALE_ROUNDING = "rounding_mode",
    STRIDE = "stride",
}
