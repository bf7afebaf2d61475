//! The names that the C library has taken.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::prototype::Prototype;

/// A name of the C standard library, or of POSIX or GNU where their headers or builtins show it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LibraryName {
    /// The header that declares it.
    pub(crate) header: &'static str,
    pub(crate) kind: Kind,
    /// Whether a mention is reason enough to include the header.
    pub(crate) is_standard: bool,
    /// The type of a standard function.
    pub(crate) prototype: Option<Prototype>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A function, or a macro that is used like one. A local may have its name.
    Function,
    Type,
    Macro,
}

/// What the library means by `name`.
pub(crate) fn find(name: &str) -> Option<LibraryName> {
    LIBRARY.get(name).copied()
}

/// The names that no variable can have.
pub(crate) fn types_and_macros() -> impl Iterator<Item = &'static str> {
    LIBRARY.iter().filter(|entry| entry.1.kind != Kind::Function).map(|entry| &**entry.0)
}

/// Whether compilers call the function `name` unasked, or assume what it does whatever its type.
pub(crate) fn is_vital(name: &str) -> bool {
    matches!(name, "memcpy" | "memmove" | "memset" | "memcmp" | "strlen")
        || matches!(name, "malloc" | "calloc" | "realloc" | "aligned_alloc" | "free")
        || matches!(name, "abort" | "exit" | "_Exit" | "setjmp" | "longjmp")
        || name.starts_with("va_")
}

/// The header in which C++ declares `std::name`.
pub(crate) fn cpp_header(name: &str) -> Option<&'static str> {
    match find(name).filter(|it| it.is_standard)?.header {
        "math.h" => Some("cmath"),
        "stdio.h" => Some("cstdio"),
        "stdlib.h" => Some("cstdlib"),
        "string.h" => Some("cstring"),
        _ => None,
    }
}

static LIBRARY: LazyLock<FxHashMap<String, LibraryName>> = LazyLock::new(|| {
    let mut table = FxHashMap::with_capacity_and_hasher(1024, Default::default());
    let standard = STANDARD.iter().map(|row| (row, true));
    for (&(header, kind, patterns), is_standard) in
        standard.chain(EXTRA.iter().map(|row| (row, false)))
    {
        let mut letters = None;
        for pattern in patterns.split_ascii_whitespace() {
            let mut add = |name, real| {
                let prototype = letters.map(|letters| Prototype { letters, real });
                table.insert(name, LibraryName { header, kind, is_standard, prototype });
            };
            if pattern.ends_with(')') {
                letters = Some(pattern);
            } else if let Some((start, end)) = pattern.split_once('#') {
                for bits in ["8", "16", "32", "64"] {
                    add([start, bits, end].concat(), 'x');
                }
            } else if let Some(stem) = pattern.strip_suffix('*') {
                for (suffix, real) in [("", 'd'), ("f", 'f'), ("l", 'x')] {
                    add([stem, suffix].concat(), real);
                }
            } else {
                add(pattern.to_owned(), 'x');
            }
        }
    }
    table
});

/// In a pattern, `#` is each of the four widths, and `*` is no suffix, `f` and `l`. A word such as
/// `r(ri)` is the [`Prototype`] of the names after it.
type Row = (&'static str, Kind, &'static str);

#[rustfmt::skip]
const STANDARD: &[Row] = &[
    ("assert.h", Kind::Function, "v(x) assert"),
    ("ctype.h", Kind::Function, "i(i) isalnum isalpha isblank iscntrl isdigit isgraph islower
        isprint ispunct isspace isupper isxdigit tolower toupper"),
    ("errno.h", Kind::Macro, "errno EDOM EILSEQ EINVAL ENOMEM ERANGE"),
    ("fenv.h", Kind::Function, "i() fegetround i(i) feclearexcept feraiseexcept fesetround
        fetestexcept"),
    ("fenv.h", Kind::Macro, "FE_ALL_EXCEPT FE_DOWNWARD FE_TONEAREST FE_TOWARDZERO FE_UPWARD"),
    ("float.h", Kind::Macro, "DBL_DIG DBL_EPSILON DBL_MANT_DIG DBL_MAX DBL_MAX_EXP DBL_MIN
        DBL_MIN_EXP DECIMAL_DIG FLT_DIG FLT_EPSILON FLT_EVAL_METHOD FLT_MANT_DIG FLT_MAX FLT_MAX_EXP
        FLT_MIN FLT_MIN_EXP FLT_RADIX LDBL_EPSILON LDBL_MAX LDBL_MIN"),
    ("inttypes.h", Kind::Function, "q(q) imaxabs s(qq) imaxdiv q(ppi) strtoimax strtoumax"),
    ("inttypes.h", Kind::Macro, "PRId# PRIi# PRIo# PRIu# PRIx# PRIX# PRIdPTR PRIuPTR PRIxPTR SCNd#
        SCNi# SCNu# SCNx#"),
    ("limits.h", Kind::Macro, "CHAR_BIT CHAR_MAX CHAR_MIN INT_MAX INT_MIN LLONG_MAX LLONG_MIN
        LONG_MAX LONG_MIN SCHAR_MAX SCHAR_MIN SHRT_MAX SHRT_MIN UCHAR_MAX UINT_MAX ULLONG_MAX
        ULONG_MAX USHRT_MAX"),
    ("locale.h", Kind::Function, "p() localeconv p(ip) setlocale"),
    ("math.h", Kind::Function, "r(r) acos* acosh* asin* asinh* atan* atanh* cbrt* ceil* cos*
        cosh* erf* erfc* exp* exp2* expm1* fabs* floor* lgamma* log* log10* log1p* log2* logb*
        nearbyint* rint* round* sin* sinh* sqrt* tan* tanh* tgamma* trunc* r(rr) atan2* copysign*
        fdim* fmax* fmin* fmod* hypot* nextafter* nexttoward* pow* remainder* r(rrr) fma* r(rp)
        frexp* modf* r(ri) ldexp* scalbn* r(rl) scalbln* r(rrp) remquo* r(p) nan* i(r) ilogb*
        l(r) lrint* lround* q(r) llrint* llround* i(x) fpclassify isfinite isinf isnan isnormal
        signbit i(xx) isgreater isgreaterequal isless islessequal islessgreater isunordered"),
    ("math.h", Kind::Type, "double_t float_t"),
    ("math.h", Kind::Macro, "FP_INFINITE FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO HUGE_VAL HUGE_VALF
        HUGE_VALL INFINITY NAN M_1_PI M_2_PI M_2_SQRTPI M_E M_LN10 M_LN2 M_LOG10E M_LOG2E M_PI
        M_PI_2 M_PI_4 M_SQRT1_2 M_SQRT2 math_errhandling"),
    ("setjmp.h", Kind::Function, "v(xi) longjmp i(x) setjmp"),
    ("setjmp.h", Kind::Type, "jmp_buf"),
    ("signal.h", Kind::Function, "i(i) raise p(ip) signal"),
    ("signal.h", Kind::Type, "sig_atomic_t"),
    ("signal.h", Kind::Macro, "SIGABRT SIGFPE SIGILL SIGINT SIGSEGV SIGTERM SIG_DFL SIG_IGN"),
    ("stdarg.h", Kind::Function, "x(xx) va_arg va_copy va_start v(x) va_end"),
    ("stdarg.h", Kind::Type, "va_list"),
    ("stdbool.h", Kind::Macro, "bool false true"),
    ("stddef.h", Kind::Function, "l(xx) offsetof"),
    ("stddef.h", Kind::Type, "max_align_t ptrdiff_t size_t wchar_t"),
    ("stddef.h", Kind::Macro, "NULL"),
    ("stdint.h", Kind::Type, "int#_t int_fast#_t int_least#_t intmax_t intptr_t uint#_t uint_fast#_t
        uint_least#_t uintmax_t uintptr_t"),
    ("stdint.h", Kind::Macro, "INT#_C INT#_MAX INT#_MIN INT_FAST#_MAX INT_FAST#_MIN INT_LEAST#_MAX
        INT_LEAST#_MIN INTMAX_C INTMAX_MAX INTMAX_MIN INTPTR_MAX INTPTR_MIN PTRDIFF_MAX PTRDIFF_MIN
        SIZE_MAX UINT#_C UINT#_MAX UINT_FAST#_MAX UINT_LEAST#_MAX UINTMAX_C UINTMAX_MAX UINTPTR_MAX
        WCHAR_MAX WCHAR_MIN WINT_MAX WINT_MIN"),
    ("stdio.h", Kind::Function, "v(p) clearerr perror rewind i() getchar p() tmpfile i(i) putchar
        i(p) fclose feof ferror fflush fgetc getc puts remove l(p) ftell p(p) gets tmpnam i(pp)
        fgetpos fputs fsetpos rename v(pp) setbuf i(ip) fputc putc ungetc p(pp) fopen p(ppp)
        freopen p(pip) fgets l(pllp) fread fwrite i(pli) fseek i(ppil) setvbuf i(p.) printf scanf
        i(pp.) fprintf fscanf sprintf sscanf i(plp.) snprintf i(px) vprintf vscanf i(ppx)
        vfprintf vfscanf vsprintf vsscanf i(plpx) vsnprintf"),
    ("stdio.h", Kind::Type, "FILE fpos_t"),
    ("stdio.h", Kind::Macro, "BUFSIZ EOF FILENAME_MAX FOPEN_MAX SEEK_CUR SEEK_END SEEK_SET TMP_MAX
        stderr stdin stdout"),
    ("stdlib.h", Kind::Function, "v() abort v(i) _Exit exit srand i() rand i(i) abs l(l) labs
        q(q) llabs s(ii) div s(ll) ldiv s(qq) lldiv p(l) malloc p(ll) aligned_alloc calloc p(pl)
        realloc v(p) free i(p) atexit atoi system l(p) atol q(p) atoll d(p) atof p(p) getenv
        p(ppllp) bsearch v(pllp) qsort i(pl) mblen i(ppl) mbtowc i(pi) wctomb l(ppl) mbstowcs
        wcstombs d(pp) strtod f(pp) strtof x(pp) strtold l(ppi) strtol strtoul q(ppi) strtoll
        strtoull"),
    ("stdlib.h", Kind::Type, "div_t ldiv_t lldiv_t"),
    ("stdlib.h", Kind::Macro, "EXIT_FAILURE EXIT_SUCCESS MB_CUR_MAX RAND_MAX"),
    ("string.h", Kind::Function, "p(pil) memchr memset i(ppl) memcmp strncmp p(ppl) memcpy
        memmove strncat strncpy p(pp) strcat strcpy strpbrk strstr strtok p(pi) strchr strrchr
        i(pp) strcmp strcoll l(pp) strcspn strspn p(i) strerror l(p) strlen l(ppl) strxfrm"),
    ("sys/types.h", Kind::Type, "ssize_t"),
    ("time.h", Kind::Function, "p(p) asctime ctime gmtime localtime l() clock d(ll) difftime l(p)
        mktime time l(plpp) strftime"),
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
