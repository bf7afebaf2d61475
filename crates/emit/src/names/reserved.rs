//! The names that languages and their standard libraries have taken.

use std::sync::LazyLock;

use plainc_ir::Language;
use rustc_hash::{FxHashMap, FxHashSet};

/// A name of the C standard library, or of POSIX or GNU where their headers or builtins show it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LibraryName {
    /// The header that declares it.
    pub(crate) header: &'static str,
    pub(crate) kind: Kind,
    /// Whether a mention is reason enough to include the header.
    pub(crate) is_standard: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A function, or a macro that is used like one. A local may have its name.
    Function,
    Type,
    Macro,
}

/// What the library means by `name`.
pub(crate) fn library(name: &str) -> Option<LibraryName> {
    LIBRARY.get(name).copied()
}

/// Whether `name` can be no identifier in `language`.
pub(crate) fn is_keyword(name: &str, language: Language) -> bool {
    let [c, cpp, opencl] = &*KEYWORDS;
    c.contains(name)
        || match language {
            Language::C => false,
            Language::Cpp => cpp.contains(name),
            Language::OpenCl(_) => opencl.contains(name) || is_opencl_vector(name),
        }
}

/// What a variable may not be called in C, or in a header that C++ includes.
pub(crate) fn never_local() -> impl Iterator<Item = &'static str> {
    let library = LIBRARY.iter().filter(|entry| entry.1.kind != Kind::Function);
    KEYWORDS[..2].iter().flatten().copied().chain(library.map(|entry| &**entry.0))
}

/// Whether `name` is a function that OpenCL C declares beyond those of `math.h`.
pub(crate) fn is_opencl_builtin(name: &str) -> bool {
    let ty = name.strip_prefix("convert_").or(name.strip_prefix("as_"));
    ty.is_some_and(|ty| is_keyword(ty, Language::OpenCl(Default::default())))
        || OPENCL_BUILTINS.split_whitespace().any(|known| known == name)
}

fn is_opencl_vector(name: &str) -> bool {
    let element = name.trim_end_matches(|last: char| last.is_ascii_digit());
    matches!(&name[element.len()..], "2" | "3" | "4" | "8" | "16")
        && matches!(
            element.strip_prefix('u').unwrap_or(element),
            "bool" | "char" | "short" | "int" | "long" | "half" | "float" | "double"
        )
}

static KEYWORDS: LazyLock<[FxHashSet<&str>; 3]> = LazyLock::new(|| {
    [C_KEYWORDS, CPP_KEYWORDS, OPENCL_KEYWORDS].map(|words| words.split_whitespace().collect())
});

static LIBRARY: LazyLock<FxHashMap<String, LibraryName>> = LazyLock::new(|| {
    let mut table = FxHashMap::default();
    let standard = STANDARD.iter().map(|row| (row, true));
    for (&(header, kind, patterns), is_standard) in
        standard.chain(EXTRA.iter().map(|row| (row, false)))
    {
        for pattern in patterns.split_whitespace() {
            let mut add = |name| _ = table.insert(name, LibraryName { header, kind, is_standard });
            if pattern.contains('#') {
                ["8", "16", "32", "64"].iter().for_each(|bits| add(pattern.replace('#', bits)));
            } else if let Some(stem) = pattern.strip_suffix('*') {
                ["", "f", "l"].iter().for_each(|suffix| add(format!("{stem}{suffix}")));
            } else {
                add(pattern.to_owned());
            }
        }
    }
    table
});

/// With those of later standards and of GNU C, and the macros that GNU modes define.
const C_KEYWORDS: &str = "auto break case char const continue default do double else enum extern
    float for goto if inline int long register restrict return short signed sizeof static struct
    switch typedef union unsigned void volatile while _Alignas _Alignof _Atomic _BitInt _Bool
    _Complex _Float16 _Float32 _Float64 _Generic _Imaginary _Noreturn _Pragma _Static_assert
    _Thread_local alignas alignof asm bool constexpr false nullptr static_assert thread_local true
    typeof typeof_unqual defined i386 linux unix __asm__ __attribute__ __bf16 __extension__
    __func__ __inline __inline__ __int128 __restrict __restrict__ __thread __typeof__ __FILE__
    __LINE__ __GNUC__ __STDC__ __cplusplus PLAINC_ALIGN PLAINC_NAN PLAINC_UNUSED";

const CPP_KEYWORDS: &str = "and and_eq bitand bitor catch char8_t char16_t char32_t class co_await
    co_return co_yield compl concept const_cast consteval constinit decltype delete dynamic_cast
    explicit export friend mutable namespace new noexcept not not_eq operator or or_eq private
    protected public reinterpret_cast requires static_cast std template this throw try typeid
    typename using virtual wchar_t xor xor_eq";

const OPENCL_KEYWORDS: &str = "global local constant private generic kernel read_only write_only
    read_write pipe uniform half quad uchar ushort uint ulong complex imaginary vec_step event_t
    sampler_t queue_t ndrange_t clk_event_t reserve_id_t image1d_t image2d_t image3d_t __global
    __local __constant __private __generic __kernel MAXFLOAT";

const OPENCL_BUILTINS: &str = "abs_diff add_sat all any barrier bitselect clamp clz cross ctz
    degrees distance dot fract hadd length mad mad24 max mem_fence min mix mul24 mul_hi normalize
    popcount pown powr prefetch radians rootn rotate rsqrt select shuffle shuffle2 sign smoothstep
    step sub_sat upsample atomic_add atomic_and atomic_cmpxchg atomic_dec atomic_inc atomic_load
    atomic_max atomic_min atomic_or atomic_store atomic_sub atomic_xchg atomic_xor get_global_id
    get_global_size get_group_id get_local_id get_local_size get_num_groups get_work_dim";

/// In a pattern, `#` is each of the four widths, and `*` is no suffix, `f` and `l`.
type Row = (&'static str, Kind, &'static str);

#[rustfmt::skip]
const STANDARD: &[Row] = &[
    ("assert.h", Kind::Function, "assert"),
    ("ctype.h", Kind::Function, "isalnum isalpha isblank iscntrl isdigit isgraph islower isprint
        ispunct isspace isupper isxdigit tolower toupper"),
    ("errno.h", Kind::Macro, "errno EDOM EILSEQ EINVAL ENOMEM ERANGE"),
    ("fenv.h", Kind::Function, "feclearexcept fegetround feraiseexcept fesetround fetestexcept"),
    ("fenv.h", Kind::Macro, "FE_ALL_EXCEPT FE_DOWNWARD FE_TONEAREST FE_TOWARDZERO FE_UPWARD"),
    ("float.h", Kind::Macro, "DBL_DIG DBL_EPSILON DBL_MANT_DIG DBL_MAX DBL_MAX_EXP DBL_MIN
        DBL_MIN_EXP DECIMAL_DIG FLT_DIG FLT_EPSILON FLT_EVAL_METHOD FLT_MANT_DIG FLT_MAX FLT_MAX_EXP
        FLT_MIN FLT_MIN_EXP FLT_RADIX LDBL_EPSILON LDBL_MAX LDBL_MIN"),
    ("inttypes.h", Kind::Function, "imaxabs imaxdiv strtoimax strtoumax"),
    ("inttypes.h", Kind::Macro, "PRId# PRIi# PRIo# PRIu# PRIx# PRIX# PRIdPTR PRIuPTR PRIxPTR SCNd#
        SCNi# SCNu# SCNx#"),
    ("limits.h", Kind::Macro, "CHAR_BIT CHAR_MAX CHAR_MIN INT_MAX INT_MIN LLONG_MAX LLONG_MIN
        LONG_MAX LONG_MIN SCHAR_MAX SCHAR_MIN SHRT_MAX SHRT_MIN UCHAR_MAX UINT_MAX ULLONG_MAX
        ULONG_MAX USHRT_MAX"),
    ("locale.h", Kind::Function, "localeconv setlocale"),
    ("math.h", Kind::Function, "acos* acosh* asin* asinh* atan* atan2* atanh* cbrt* ceil* copysign*
        cos* cosh* erf* erfc* exp* exp2* expm1* fabs* fdim* floor* fma* fmax* fmin* fmod* frexp*
        hypot* ilogb* ldexp* lgamma* llrint* llround* log* log10* log1p* log2* logb* lrint* lround*
        modf* nan* nearbyint* nextafter* nexttoward* pow* remainder* remquo* rint* round* scalbln*
        scalbn* sin* sinh* sqrt* tan* tanh* tgamma* trunc* fpclassify isfinite isgreater
        isgreaterequal isinf isless islessequal islessgreater isnan isnormal isunordered signbit"),
    ("math.h", Kind::Type, "double_t float_t"),
    ("math.h", Kind::Macro, "FP_INFINITE FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO HUGE_VAL HUGE_VALF
        HUGE_VALL INFINITY NAN M_1_PI M_2_PI M_2_SQRTPI M_E M_LN10 M_LN2 M_LOG10E M_LOG2E M_PI
        M_PI_2 M_PI_4 M_SQRT1_2 M_SQRT2 math_errhandling"),
    ("setjmp.h", Kind::Function, "longjmp setjmp"),
    ("setjmp.h", Kind::Type, "jmp_buf"),
    ("signal.h", Kind::Function, "raise signal"),
    ("signal.h", Kind::Type, "sig_atomic_t"),
    ("signal.h", Kind::Macro, "SIGABRT SIGFPE SIGILL SIGINT SIGSEGV SIGTERM SIG_DFL SIG_IGN"),
    ("stdarg.h", Kind::Function, "va_arg va_copy va_end va_start"),
    ("stdarg.h", Kind::Type, "va_list"),
    ("stdbool.h", Kind::Macro, "bool false true"),
    ("stddef.h", Kind::Function, "offsetof"),
    ("stddef.h", Kind::Type, "max_align_t ptrdiff_t size_t wchar_t"),
    ("stddef.h", Kind::Macro, "NULL"),
    ("stdint.h", Kind::Type, "int#_t int_fast#_t int_least#_t intmax_t intptr_t uint#_t uint_fast#_t
        uint_least#_t uintmax_t uintptr_t"),
    ("stdint.h", Kind::Macro, "INT#_C INT#_MAX INT#_MIN INT_FAST#_MAX INT_FAST#_MIN INT_LEAST#_MAX
        INT_LEAST#_MIN INTMAX_C INTMAX_MAX INTMAX_MIN INTPTR_MAX INTPTR_MIN PTRDIFF_MAX PTRDIFF_MIN
        SIZE_MAX UINT#_C UINT#_MAX UINT_FAST#_MAX UINT_LEAST#_MAX UINTMAX_C UINTMAX_MAX UINTPTR_MAX
        WCHAR_MAX WCHAR_MIN WINT_MAX WINT_MIN"),
    ("stdio.h", Kind::Function, "clearerr fclose feof ferror fflush fgetc fgetpos fgets fopen
        fprintf fputc fputs fread freopen fscanf fseek fsetpos ftell fwrite getc getchar gets perror
        printf putc putchar puts remove rename rewind scanf setbuf setvbuf snprintf sprintf sscanf
        tmpfile tmpnam ungetc vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf"),
    ("stdio.h", Kind::Type, "FILE fpos_t"),
    ("stdio.h", Kind::Macro, "BUFSIZ EOF FILENAME_MAX FOPEN_MAX SEEK_CUR SEEK_END SEEK_SET TMP_MAX
        stderr stdin stdout"),
    ("stdlib.h", Kind::Function, "_Exit abort abs aligned_alloc atexit atof atoi atol atoll bsearch
        calloc div exit free getenv labs ldiv llabs lldiv malloc mblen mbstowcs mbtowc qsort rand
        realloc srand strtod strtof strtol strtold strtoll strtoul strtoull system wcstombs
        wctomb"),
    ("stdlib.h", Kind::Type, "div_t ldiv_t lldiv_t"),
    ("stdlib.h", Kind::Macro, "EXIT_FAILURE EXIT_SUCCESS MB_CUR_MAX RAND_MAX"),
    ("string.h", Kind::Function, "memchr memcmp memcpy memmove memset strcat strchr strcmp strcoll
        strcpy strcspn strerror strlen strncat strncmp strncpy strpbrk strrchr strspn strstr strtok
        strxfrm"),
    ("sys/types.h", Kind::Type, "ssize_t"),
    ("time.h", Kind::Function, "asctime clock ctime difftime gmtime localtime mktime strftime
        time"),
    ("time.h", Kind::Type, "clock_t time_t"),
    ("time.h", Kind::Macro, "CLOCKS_PER_SEC"),
];

/// Names that compilers know as builtins, or that headers declare outside strict C99.
#[rustfmt::skip]
const EXTRA: &[Row] = &[
    ("complex.h", Kind::Function, "cabs* cacos* carg* casin* catan* ccos* ccosh* cexp* cimag* clog*
        conj* cpow* cproj* creal* csin* csinh* csqrt* ctan* ctanh*"),
    ("ctype.h", Kind::Function, "isascii toascii"),
    ("math.h", Kind::Function, "drem* exp10* finite* gamma* j0* j1* jn* pow10* roundeven* scalb*
        significand* sincos* y0* y1* yn* fadd fdiv fmul fsub dadd ddiv dmul dsub"),
    ("stdio.h", Kind::Function, "dprintf fdopen fileno getdelim getline getw popen putw"),
    ("stdlib.h", Kind::Function, "alloca drand48 initstate mkstemp putenv quick_exit random realpath
        select setenv setstate srandom valloc"),
    ("stdlib.h", Kind::Type, "id_t key_t mode_t off_t pid_t uint ulong ushort"),
    ("stdlib.h", Kind::Macro, "BIG_ENDIAN BYTE_ORDER LITTLE_ENDIAN"),
    ("string.h", Kind::Function, "bcmp bcopy bzero ffs index memccpy mempcpy rindex stpcpy
        strcasecmp strdup strncasecmp strndup strnlen strsep"),
    ("unistd.h", Kind::Function, "_exit execl execv fork vfork"),
    ("wchar.h", Kind::Function, "wcschr wcscmp wcslen wcsncmp wmemchr wmemcmp wmemcpy wmemmove"),
];
