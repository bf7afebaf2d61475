//! Writes the body of a VM function as text.

use std::fmt::Write;

/// How a loop counts through its iterations.
#[derive(Clone, Copy)]
pub enum Style {
    /// From 0, while this comparison with the count holds.
    While(&'static str),
    /// From 1, up to and including the count.
    Inclusive,
    /// From 0, two at a time.
    Doubled,
    /// From the count less one, down to 0.
    Down,
    /// From the argument `k`.
    Shifted,
}

pub struct Text {
    pub out: String,
    /// The type of counters and indices.
    pub index: &'static str,
    names: usize,
}

impl Text {
    pub fn new(index: &'static str) -> Self {
        Self { out: String::new(), index, names: 0 }
    }

    pub fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.out, "    {line}").unwrap();
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// The result of an op that is written out in full.
    pub fn value(&mut self, op: std::fmt::Arguments) -> String {
        let name = self.name("%");
        self.line(format_args!("{name} = vm.{op}"));
        name
    }

    /// `vm.NAME.TYPE`, where `name` may have a suffix after a dot: `div.s`.
    pub fn apply(&mut self, name: &str, ty: &str, operands: &[&str]) -> String {
        let (name, suffix) =
            name.split_at(name.rfind(".s").or(name.rfind(".u")).unwrap_or(name.len()));
        self.value(format_args!("{name}.{ty}{suffix} {} : {ty}", operands.join(", ")))
    }

    pub fn constant(&mut self, value: i64, ty: &str) -> String {
        let point = if ty.starts_with('f') { ".25" } else { "" };
        self.value(format_args!("const.{ty} {value}{point}"))
    }

    /// An operation on an index and a constant.
    pub fn with(&mut self, name: &str, index: &str, constant: i64) -> String {
        let constant = self.constant(constant, self.index);
        self.apply(name, self.index, &[index, &constant])
    }

    /// An integer as another integer type.
    pub fn resize(&mut self, value: &str, from: &str, to: &str) -> String {
        match (from, to) {
            ("i32", "i64") => self.value(format_args!("ext.i32.i64.s {value} : i32 -> i64")),
            ("i64", "i32") => self.value(format_args!("trunc.i64.i32 {value} : i64 -> i32")),
            _ => value.into(),
        }
    }

    /// A loop of `count` iterations that carries values of type `ty`. `body` takes the number of
    /// the iteration and those values, and gives the next ones.
    pub fn repeat(
        &mut self,
        (count, style): (&str, Style),
        (firsts, ty): (Vec<String>, &str),
        body: impl FnOnce(&mut Self, String, Vec<String>) -> Vec<String>,
    ) -> Vec<String> {
        let index = self.index;
        let zero = self.constant(0, index);
        let (start, test, bound, step) = match style {
            Style::While(test) => (zero, test, count.into(), 1),
            Style::Inclusive => (self.with("add", &zero, 1), "cmp.lte.s", count.into(), 1),
            Style::Doubled => (zero, "cmp.lt.s", self.with("mul", count, 2), 2),
            Style::Down => (self.with("sub", count, 1), "cmp.gte.s", zero, -1),
            Style::Shifted => {
                ("%k".into(), "cmp.lt.s", self.apply("add", index, &["%k", count]), 1)
            }
        };
        let [head, inside, after] = ["^head", "^body", "^after"].map(|it| self.name(it));
        let types = [index].into_iter().chain(firsts.iter().map(|_| ty)).collect::<Vec<_>>();
        let names: Vec<String> = types.iter().map(|_| self.name("%")).collect();
        let branch = |this: &mut Self, counter: String, values: Vec<String>| {
            let values = [vec![counter], values].concat().join(", ");
            this.line(format_args!("vm.br {head}({values} : {})", types.join(", ")));
        };
        branch(self, start, firsts);
        let arguments: Vec<_> =
            names.iter().zip(&types).map(|(it, ty)| format!("{it}: {ty}")).collect();
        self.line(format_args!("{head}({}):", arguments.join(", ")));
        let counter = &names[0];
        let goes_on = self.apply(test, index, &[counter, &bound]);
        self.line(format_args!("vm.cond_br {goes_on}, {inside}, {after}\n  {inside}:"));
        let iteration = match style {
            Style::Inclusive => self.with("sub", counter, 1),
            Style::Shifted => self.apply("sub", index, &[counter, "%k"]),
            _ => counter.clone(),
        };
        let nexts = body(self, iteration, names[1..].to_vec());
        let next = self.with("add", counter, step);
        branch(self, next, nexts);
        self.line(format_args!("{after}:"));
        names[1..].to_vec()
    }
}
