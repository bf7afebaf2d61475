//! The syntax of the language. Types are `int`, `[int]` and the names of structs.

pub type Field<'s> = (&'s str, &'s str);

#[derive(Default)]
pub struct Program<'s> {
    pub structs: Vec<(&'s str, Vec<Field<'s>>)>,
    pub functions: Vec<Function<'s>>,
}

pub struct Function<'s> {
    pub line: u32,
    pub name: &'s str,
    pub params: Vec<Field<'s>>,
    pub result: Option<&'s str>,
    pub body: Vec<Statement<'s>>,
}

pub struct Statement<'s> {
    pub line: u32,
    pub column: u32,
    pub action: Action<'s>,
}

pub enum Action<'s> {
    Let(&'s str, Expr<'s>),
    Assign(Expr<'s>, Expr<'s>),
    If(Expr<'s>, Vec<Statement<'s>>, Vec<Statement<'s>>),
    While(Expr<'s>, Vec<Statement<'s>>),
    For(&'s str, Expr<'s>, Expr<'s>, Vec<Statement<'s>>),
    Return(Expr<'s>),
    Print(Expr<'s>),
    Free(Expr<'s>),
    Evaluate(Expr<'s>),
}

pub enum Expr<'s> {
    Number(i64),
    Variable(&'s str),
    Nil(&'s str),
    NewStruct(&'s str),
    NewArray(Box<Expr<'s>>),
    Field(Box<Expr<'s>>, &'s str),
    Element(Box<Expr<'s>>, Box<Expr<'s>>),
    Call(&'s str, Vec<Expr<'s>>),
    Binary(&'s str, Box<Expr<'s>>, Box<Expr<'s>>),
}

type Parsed<T> = Result<T, String>;

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 4] =
    [&["and", "or"], &["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

pub fn program(text: &str) -> Parsed<Program<'_>> {
    let mut parser = Parser { tokens: tokens(text), next: 0 };
    let mut program = Program::default();
    while !parser.peek().text.is_empty() {
        if parser.eat("struct") {
            program.structs.push((parser.take(), parser.list("{", "}", Parser::field)?));
        } else {
            program.functions.push(parser.function()?);
        }
    }
    Ok(program)
}

#[derive(Clone, Copy, Default)]
struct Token<'s> {
    text: &'s str,
    line: u32,
    column: u32,
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (line, whole) in (1..).zip(text.lines()) {
        let code = whole.split('#').next().unwrap_or_default().trim_end();
        let mut rest = code.trim_start();
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let long =
                ["[int]", "==", "!=", "<=", ">=", ".."].iter().find(|it| rest.starts_with(*it));
            let (text, after) =
                rest.split_at(long.map_or(word.max(first.len_utf8()), |it| it.len()));
            tokens.push(Token { text, line, column: (code.len() - rest.len() + 1) as u32 });
            rest = after.trim_start();
        }
    }
    tokens
}

struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    next: usize,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> Token<'s> {
        let end = Token { text: "", ..self.tokens.last().copied().unwrap_or_default() };
        self.tokens.get(self.next).copied().unwrap_or(end)
    }

    fn take(&mut self) -> &'s str {
        let text = self.peek().text;
        self.next += 1;
        text
    }

    fn eat(&mut self, text: &str) -> bool {
        self.peek().text == text && !self.take().is_empty()
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(format!("{}:{}: expected {what}", self.peek().line, self.peek().column))
    }

    fn expect(&mut self, text: &str) -> Parsed<&mut Self> {
        if self.eat(text) { Ok(self) } else { self.expected(text) }
    }

    /// Items between `open` and `close`. Commas between them are optional.
    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(",");
        }
        Ok(items)
    }

    fn field(&mut self) -> Parsed<Field<'s>> {
        Ok((self.take(), self.expect(":")?.take()))
    }

    fn function(&mut self) -> Parsed<Function<'s>> {
        let (line, name) = (self.peek().line, self.expect("fn")?.take());
        let params = self.list("(", ")", Self::field)?;
        let result = self.eat(":").then(|| self.take());
        Ok(Function { line, name, params, result, body: self.block()? })
    }

    fn block(&mut self) -> Parsed<Vec<Statement<'s>>> {
        self.list("{", "}", Self::statement)
    }

    fn statement(&mut self) -> Parsed<Statement<'s>> {
        let Token { line, column, .. } = self.peek();
        let action = match self.take() {
            "let" => Action::Let(self.take(), self.expect("=")?.expr()?),
            "if" => {
                let (condition, then) = (self.expr()?, self.block()?);
                Action::If(condition, then, if self.eat("else") { self.block()? } else { vec![] })
            }
            "while" => Action::While(self.expr()?, self.block()?),
            "for" => {
                let (name, from) = (self.take(), self.expect("in")?.expr()?);
                Action::For(name, from, self.expect("..")?.expr()?, self.block()?)
            }
            "return" => Action::Return(self.expr()?),
            "print" => Action::Print(self.expr()?),
            "free" => Action::Free(self.expr()?),
            _ => {
                self.next -= 1;
                let first = self.expr()?;
                if self.eat("=") {
                    Action::Assign(first, self.expr()?)
                } else {
                    Action::Evaluate(first)
                }
            }
        };
        Ok(Statement { line, column, action })
    }

    fn expr(&mut self) -> Parsed<Expr<'s>> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Parsed<Expr<'s>> {
        let Some(operators) = OPERATORS.get(level) else { return self.postfix() };
        let mut left = self.binary(level + 1)?;
        while operators.contains(&self.peek().text) {
            left = Expr::Binary(self.take(), left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn postfix(&mut self) -> Parsed<Expr<'s>> {
        let mut expr = self.primary()?;
        loop {
            expr = match self.peek().text {
                "." => Expr::Field(expr.into(), self.expect(".")?.take()),
                "[" => Expr::Element(expr.into(), self.enclosed("[", "]")?.into()),
                _ => return Ok(expr),
            };
        }
    }

    fn enclosed(&mut self, open: &str, close: &str) -> Parsed<Expr<'s>> {
        let inner = self.expect(open)?.expr()?;
        self.expect(close).map(|_| inner)
    }

    fn primary(&mut self) -> Parsed<Expr<'s>> {
        match self.peek().text {
            "(" => return self.enclosed("(", ")"),
            text if !text.starts_with(char::is_alphanumeric) => return self.expected("a value"),
            _ => {}
        }
        Ok(match (self.take(), self.peek().text) {
            ("nil", _) => Expr::Nil(self.take()),
            ("new", "[") => Expr::NewArray(self.enclosed("[", "]")?.into()),
            ("new", _) => Expr::NewStruct(self.take()),
            (name, "(") => Expr::Call(name, self.list("(", ")", Self::expr)?),
            (word, _) => word.parse().map_or(Expr::Variable(word), Expr::Number),
        })
    }
}
