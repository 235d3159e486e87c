//! The conditions in approval policies: `amount_cents > 5000 and not agent_role == 'cfo'`.
//!
//! A condition compares numbers, quoted strings and variables with `== != < <= > >=` and `contains`, and
//! joins comparisons with `and`, `or`, `not` and brackets. Text is compared without regard to letter case.
//! An empty condition always holds. The grammar is small enough that a parser library would add a
//! dependency to every embedder and save no code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The most characters in a condition.
pub const MAX_LENGTH: usize = 2000;

/// The most brackets and `not`s around a comparison. It bounds the recursion here too.
pub const MAX_DEPTH: usize = 32;

/// What a variable holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// A number.
    Number,
    /// Text.
    Text,
}

/// A variable's value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// A number.
    Number(f64),
    /// Text.
    Text(String),
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Values by the name of their variable.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Values(BTreeMap<String, Value>);

impl Values {
    /// No variable has a value yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a variable its value, in the place of any that it had.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name.to_owned(), value.into());
        self
    }

    /// A variable's value, if it has one.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }
}

/// Why a condition is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("At character {position}: {problem}.")]
#[non_exhaustive]
pub struct ConditionError {
    /// Counted in characters, from 1.
    pub position: usize,
    /// What is wrong there.
    pub problem: String,
}

type Parsed<T> = Result<T, ConditionError>;

fn refuse<T>(position: usize, problem: impl Into<String>) -> Parsed<T> {
    Err(ConditionError { position, problem: problem.into() })
}

/// A condition that has been parsed and type-checked.
///
/// ```
/// use paperclip_core::condition::{Condition, Type, Values};
///
/// let variables = [("words", Type::Number), ("title", Type::Text)];
/// let long = Condition::parse("words > 500 or title contains 'press'", &variables).unwrap();
/// assert!(long.holds(&Values::new().with("words", 12.0).with("title", "Press kit")));
/// assert_eq!(Condition::parse("title > 5", &variables).unwrap_err().position, 7);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Condition(Test);

#[derive(Debug, Clone, PartialEq)]
enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Compare(Operand, Comparison, Operand),
}

#[derive(Debug, Clone, PartialEq)]
enum Operand {
    Literal(Value),
    Variable(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Comparison {
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Contains,
}

impl Condition {
    /// Parses `source`, which may use these variables.
    pub fn parse(source: &str, variables: &[(&str, Type)]) -> Result<Self, ConditionError> {
        let text: Vec<char> = source.chars().take(MAX_LENGTH + 1).collect();
        if text.len() > MAX_LENGTH {
            return refuse(MAX_LENGTH + 1, format!("a condition has at most {MAX_LENGTH} characters"));
        }
        let mut parser = Parser { text, at: 0, variables };
        if parser.peek().is_none() {
            return Ok(Self(Test::All(Vec::new())));
        }
        let test = parser.any(0)?;
        match parser.peek() {
            None => Ok(Self(test)),
            Some(_) => refuse(parser.position(), "expected `and`, `or` or the end"),
        }
    }

    /// Evaluates it. A comparison with a variable that has no value of its type is false.
    pub fn holds(&self, values: &Values) -> bool {
        self.0.holds(values)
    }
}

impl Test {
    fn holds(&self, values: &Values) -> bool {
        match self {
            Self::All(tests) => tests.iter().all(|test| test.holds(values)),
            Self::Any(tests) => tests.iter().any(|test| test.holds(values)),
            Self::Not(test) => !test.holds(values),
            Self::Compare(left, comparison, right) => match (left.value(values), right.value(values)) {
                (Some(Value::Number(left)), Some(Value::Number(right))) => comparison.orders(left, right),
                (Some(Value::Text(left)), Some(Value::Text(right))) => {
                    let (left, right) = (left.to_lowercase(), right.to_lowercase());
                    if *comparison == Comparison::Contains {
                        left.contains(&right)
                    } else {
                        comparison.orders(&left, &right)
                    }
                }
                _ => false,
            },
        }
    }
}

impl Operand {
    fn value<'a>(&'a self, values: &'a Values) -> Option<&'a Value> {
        match self {
            Self::Literal(value) => Some(value),
            Self::Variable(name) => values.get(name),
        }
    }
}

impl Comparison {
    /// The longer spelling comes first where two start alike.
    const SPELLINGS: [(&str, Self); 7] = [
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("<", Self::Less),
        (">", Self::Greater),
        ("contains", Self::Contains),
    ];

    fn orders<T: PartialOrd>(self, left: &T, right: &T) -> bool {
        match self {
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::AtMost => left <= right,
            Self::AtLeast => left >= right,
            Self::Less => left < right,
            Self::Greater => left > right,
            Self::Contains => false,
        }
    }
}

struct Parser<'a> {
    text: Vec<char>,
    at: usize,
    variables: &'a [(&'a str, Type)],
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Parser<'_> {
    /// The next character that is not white space.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.text.get(self.at).copied()
    }

    fn position(&mut self) -> usize {
        self.peek();
        self.at + 1
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        let taken: String = self.text.iter().skip(self.at).copied().take_while(|&c| wanted(c)).collect();
        self.at += taken.chars().count();
        taken
    }

    /// Steps over a sign or a whole keyword, if it comes next.
    fn eat(&mut self, spelling: &str) -> bool {
        self.peek();
        let end = self.at + spelling.len();
        let same = self
            .text
            .get(self.at..end)
            .is_some_and(|next| next.iter().map(char::to_ascii_lowercase).eq(spelling.chars()));
        let found =
            same && !(spelling.starts_with(is_word) && self.text.get(end).is_some_and(|&next| is_word(next)));
        if found {
            self.at = end;
        }
        found
    }

    fn any(&mut self, depth: usize) -> Parsed<Test> {
        self.list("or", |parser| parser.list("and", |parser| parser.single(depth)).map(Test::All))
            .map(Test::Any)
    }

    fn list(&mut self, joint: &str, item: impl Fn(&mut Self) -> Parsed<Test>) -> Parsed<Vec<Test>> {
        let mut items = vec![item(self)?];
        while self.eat(joint) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn single(&mut self, depth: usize) -> Parsed<Test> {
        if depth > MAX_DEPTH {
            return refuse(self.position(), format!("brackets and `not` nest at most {MAX_DEPTH} deep"));
        }
        if self.eat("not") {
            return Ok(Test::Not(Box::new(self.single(depth + 1)?)));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            return if self.eat(")") {
                Ok(inner)
            } else {
                refuse(self.position(), "expected `and`, `or` or `)`")
            };
        }
        let (left, left_type) = self.operand()?;
        let position = self.position();
        let Some((sign, comparison)) =
            Comparison::SPELLINGS.into_iter().find(|(spelling, _)| self.eat(spelling))
        else {
            return refuse(position, "expected one of `==`, `!=`, `<`, `<=`, `>`, `>=` or `contains`");
        };
        let (right, right_type) = self.operand()?;
        let (wanted, needs) = match comparison {
            Comparison::Equal | Comparison::Unequal => (left_type, "two numbers or two texts"),
            Comparison::Contains => (Type::Text, "text on both sides"),
            _ => (Type::Number, "a number on both sides"),
        };
        if (left_type, right_type) != (wanted, wanted) {
            return refuse(position, format!("`{sign}` needs {needs}"));
        }
        Ok(Test::Compare(left, comparison, right))
    }

    fn operand(&mut self) -> Parsed<(Operand, Type)> {
        let position = self.position();
        match self.peek() {
            Some(quote @ ('\'' | '"')) => {
                self.at += 1;
                let text = self.take_while(|c| c != quote);
                if self.text.get(self.at).is_none() {
                    return refuse(position, "this quote is never closed");
                }
                self.at += 1;
                Ok((Operand::Literal(Value::Text(text)), Type::Text))
            }
            Some('0'..='9' | '-' | '.') => match self
                .take_while(|c| is_word(c) || matches!(c, '-' | '.' | ','))
                .parse::<f64>()
            {
                Ok(number) if number.is_finite() => {
                    Ok((Operand::Literal(Value::Number(number)), Type::Number))
                }
                _ => refuse(position, "write a number with digits and at most a point, as in 5000 or 2.5"),
            },
            Some(first) if is_word(first) => {
                let word = self.take_while(is_word);
                match self.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)) {
                    Some(&(name, kind)) => Ok((Operand::Variable(name.to_owned()), kind)),
                    None => refuse(
                        position,
                        format!("`{word}` is not a variable; if it is text, put it in quotes"),
                    ),
                }
            }
            _ => refuse(position, "expected a variable, a number, or text in straight quotes"),
        }
    }
}
