//! Runs random modules that make, keep and pass on objects, and checks that none of them ever
//! reaches past the arena that its header states.

use fastrand::Rng;
use plainc::Options;

const MODULES: u64 = 40;
const GLOBALS: usize = 3;
const FUNCTIONS: usize = 4;
const BLOCKS: usize = 3;

const BUFFER: &str = "!vm.buffer";
const HAL_BUFFER: &str = "!vm.ref<!hal.buffer>";
const LIST: &str = "!vm.list<!vm.buffer>";

/// The arena is far larger than stated, so an object with no slot would land past the stated end.
const HOST: &str = r#"
#include <stdio.h>
static char memory[1 << 20];
static uint32_t dice;
static pc_status roll(void *user, int32_t *heads) {
  *heads = (int32_t)((dice = dice * 1664525 + 1013904223) >> 31);
  (void)user;
  return dice % 61 ? PC_OK : PC_ERROR(PC_CANCELLED, "unlucky");
}
#define CHECK(m, STATED) {                                                               \
    m##_options options = {.arena = memory + 1, .arena_size = sizeof memory - 1};        \
    m##_state *state;                                                                    \
    options.imports.host_roll.call = roll;                                               \
    if (m##_create(&options, &state)) return 2;                                          \
    for (int i = 0; i < 3000; ++i) {                                                     \
      pc_ref result = NULL;                                                              \
      (dice >> 20 & 1 ? m##_f0 : m##_f1)(state, NULL, NULL, &result);                    \
      pc_release(result);                                                                \
      dice = dice * 22695477 + 1;                                                        \
    }                                                                                    \
    printf("%s %zu %zu\n", #m, m##_arena_peak(state), (size_t)STATED);                   \
  }
"#;

#[test]
fn random_modules_stay_in_their_stated_arenas() {
    let text: String = (0..MODULES).map(module).collect();
    let options = Options { no_malloc: true, ..Options::default() };
    let translation = plainc::translate("random.mlir", &text, &options).unwrap();
    let modules = translation.lowered().vm_modules.iter();
    let checks: Vec<String> = modules
        .filter_map(|it| {
            Some(format!("CHECK({}, {})", it.prefix, it.footprint.arena_macro.as_ref()?))
        })
        .collect();
    assert!(checks.len() as u64 > MODULES / 2, "only {} modules have a bound", checks.len());

    let source = translation.source();
    let report = plainc_testing::run(&format!(
        "{source}{HOST}int main(void) {{\n{}\n}}\n",
        checks.join("\n")
    ));
    assert_eq!(report.lines().count(), checks.len());
    for line in report.lines() {
        let sizes: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!(sizes[0] <= sizes[1], "the peak is past the stated size: {line}");
    }
}

/// Takes and frees blocks at random. None may be overwritten, and in the end all is one gap again.
const CHURN: &str = r#"
static char memory[1 << 16];
int main(void) {
  m_options options = {.arena = memory + 3, .arena_size = sizeof memory - 3};
  m_state *state;
  struct { unsigned char *bytes; size_t size; } held[200] = {{0}};
  uint32_t dice = 1;
  if (m_create(&options, &state)) return 1;
  const pc_allocator *arena = m_allocator(state);
  for (int turn = 0; turn < 100200; ++turn) {
    dice = dice * 1664525 + 1013904223;
    size_t at = turn < 100000 ? (dice >> 8) % 200 : (size_t)turn % 200;
    for (size_t i = 0; held[at].bytes && i < held[at].size; ++i) {
      if (held[at].bytes[i] != at) return 2;
    }
    if (held[at].bytes) arena->release(arena->user, held[at].bytes, held[at].size);
    held[at].size = (dice >> 20) % 800;
    held[at].bytes = turn < 100000 ? arena->allocate(arena->user, held[at].size) : NULL;
    if (held[at].bytes) memset(held[at].bytes, (int)at, held[at].size);
  }
  return !arena->allocate(arena->user, sizeof memory - M_ARENA_SIZE - 32);
}
"#;

#[test]
fn the_allocator_never_gives_bytes_twice_and_joins_its_gaps() {
    let options = Options { no_malloc: true, ..Options::default() };
    let translation = plainc::translate("m.mlir", "vm.module @m {}", &options).unwrap();
    plainc_testing::run(&format!("{}{CHURN}", translation.source()));
}

/// Each function takes two buffers and gives one, and calls only those after it.
fn module(seed: u64) -> String {
    let mut writer =
        Writer { rng: Rng::with_seed(seed), text: String::new(), pool: Vec::new(), serial: 0 };
    (0..FUNCTIONS).for_each(|function| writer.function(function));
    let global = |index| format!("vm.global.ref private mutable @g{index} : {BUFFER}\n");
    let globals: String = (0..GLOBALS).map(global).collect();
    format!(
        "vm.module @m{seed} {{
           vm.import private @host.roll() -> i32
           vm.import private @hal_inline.buffer.allocate(%a : i32, %n : i64) -> ({HAL_BUFFER}, {BUFFER})
           vm.import private @hal_inline.buffer.subspan(%b : {HAL_BUFFER}, %o : i64, %n : i64) -> {HAL_BUFFER}
           vm.import private @hal_inline.buffer.storage(%b : {HAL_BUFFER}) -> {BUFFER}
           {globals}
           vm.global.ref private mutable @list : {LIST}
           vm.initializer {{
             %two = vm.const.i32 2
             %list = vm.list.alloc %two : (i32) -> {LIST}
             vm.list.resize %list, %two : ({LIST}, i32)
             vm.global.store.ref %list, @list : {LIST}
             vm.return
           }}
           vm.export @f0
           vm.export @f1
           {}}}\n",
        writer.text
    )
}

struct Writer {
    rng: Rng,
    text: String,
    /// The buffers that the next op can use.
    pool: Vec<String>,
    serial: u32,
}

impl Writer {
    fn function(&mut self, function: usize) {
        self.line(&format!("vm.func @f{function}(%a: {BUFFER}, %b: {BUFFER}) -> {BUFFER} {{"));
        self.pool = vec!["%a".into(), "%b".into()];
        self.ops(function);
        let (from_entry, first) = (self.pool.clone(), self.edge(0));
        self.line(&format!("vm.br {first}"));
        for block in 0..=BLOCKS {
            self.line(&format!("^b{block}(%x{block}: {BUFFER}, %y{block}: {BUFFER}):"));
            self.pool = vec![self.rng.choice(&from_entry).unwrap().clone()];
            self.pool.extend([format!("%x{block}"), format!("%y{block}")]);
            self.ops(function);
            if block < BLOCKS {
                let (heads, anywhere) = (self.roll(), self.rng.usize(..=BLOCKS));
                let (next, other) = (self.edge(block + 1), self.edge(anywhere));
                self.line(&format!("vm.cond_br {heads}, {next}, {other}"));
            }
        }
        let result = self.pick();
        self.line(&format!("vm.return {result} : {BUFFER}\n}}"));
    }

    fn ops(&mut self, function: usize) {
        for _ in 0..self.rng.usize(..3) {
            let made = self.op(function);
            self.pool.extend(made);
        }
    }

    /// Writes an op, and gives the buffer that it makes, if any.
    fn op(&mut self, function: usize) -> Option<String> {
        let (a, b, global) = (self.pick(), self.pick(), self.rng.usize(..GLOBALS));
        let text = match self.rng.u8(..16) {
            0..4 => {
                let (length, alignment) = self.size();
                format!("vm.buffer.alloc {length}, {alignment} : {BUFFER}")
            }
            4 => self.part_of_hal_buffer(),
            5..7 => format!("vm.global.load.ref @g{global} : {BUFFER}"),
            7 => format!("vm.select.ref {}, {a}, {b} : {BUFFER}", self.roll()),
            8..11 if function + 1 < FUNCTIONS => {
                let callee = self.rng.usize(function + 1..FUNCTIONS);
                format!("vm.call @f{callee}({a}, {b}) : ({BUFFER}, {BUFFER}) -> {BUFFER}")
            }
            11 => {
                let (list, index) =
                    (self.value(&format!("vm.global.load.ref @list : {LIST}")), self.roll());
                let old = self
                    .value(&format!("vm.list.get.ref {list}, {index} : ({LIST}, i32) -> {BUFFER}"));
                self.line(&format!(
                    "vm.list.set.ref {list}, {index}, {a} : ({LIST}, i32, {BUFFER})"
                ));
                return Some(old);
            }
            _ => {
                self.line(&format!("vm.global.store.ref {a}, @g{global} : {BUFFER}"));
                return None;
            }
        };
        Some(self.value(&text))
    }

    fn part_of_hal_buffer(&mut self) -> String {
        let ((length, alignment), one) = (self.size(), self.value("vm.const.i64 1"));
        let whole = format!("%whole{}", self.serial);
        let call = format!("vm.call @hal_inline.buffer.allocate({alignment}, {length})");
        self.line(&format!("{whole}:2 = {call} : (i32, i64) -> ({HAL_BUFFER}, {BUFFER})"));
        let call = format!("vm.call @hal_inline.buffer.subspan({whole}#0, {one}, {one})");
        let part = self.value(&format!("{call} : ({HAL_BUFFER}, i64, i64) -> {HAL_BUFFER}"));
        format!("vm.call @hal_inline.buffer.storage({part}) : ({HAL_BUFFER}) -> {BUFFER}")
    }

    fn size(&mut self) -> (String, String) {
        let (length, alignment) = (self.rng.u32(2..2000), 1 << self.rng.u32(..8));
        (
            self.value(&format!("vm.const.i64 {length}")),
            self.value(&format!("vm.const.i32 {alignment}")),
        )
    }

    fn roll(&mut self) -> String {
        self.value("vm.call @host.roll() : () -> i32")
    }

    fn edge(&mut self, block: usize) -> String {
        format!("^b{block}({}, {} : {BUFFER}, {BUFFER})", self.pick(), self.pick())
    }

    /// The newest buffer half of the time, so that few die unused.
    fn pick(&mut self) -> String {
        let index =
            if self.rng.bool() { self.pool.len() - 1 } else { self.rng.usize(..self.pool.len()) };
        self.pool[index].clone()
    }

    fn value(&mut self, op: &str) -> String {
        self.serial += 1;
        let name = format!("%v{}", self.serial);
        self.line(&format!("{name} = {op}"));
        name
    }

    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }
}
