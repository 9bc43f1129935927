//! The library's errors in words. None quotes a string of the code, which may be a secret.

use rsjsonnet_lang::ast::{BinaryOp, UnaryOp};
use rsjsonnet_lang::lexer::LexError;
use rsjsonnet_lang::parser::{ActualToken, ExpectedToken, ParseError};
use rsjsonnet_lang::program::{AnalyzeError, EvalErrorKind, EvalErrorValueType, LoadError};
use rsjsonnet_lang::span::SpanId;
use rsjsonnet_lang::token::STokenKind;
use saltern_sdk::prelude::*;

pub const ENDLESS: &str = "look for a recursion that never ends";

pub fn of_loading(error: LoadError) -> (SpanId, String) {
    match error {
        LoadError::Lex(error) => of_lexing(error),
        LoadError::Analyze(error) => of_analysis(error),
        LoadError::Parse(ParseError::Expected { span, expected, instead }) => {
            // Operators, and what indexes, calls or extends, may follow any value.
            let follows_value = expected.contains(&ExpectedToken::BinaryOp);
            let wanted = expected.into_iter().filter_map(|it| wanted(it, follows_value));
            let found = match instead {
                ActualToken::EndOfFile => "the end of the file".into(),
                ActualToken::Simple(token) => spelling(token),
                ActualToken::OtherOp(operator) => format!("`{operator}`"),
                ActualToken::Ident(_) => "a name".into(),
                ActualToken::Number => "a number".into(),
                ActualToken::String | ActualToken::TextBlock => "a string".into(),
            };
            (span, format!("expected {}, found {found}", Vec::from_iter(wanted).join(" or ")))
        }
    }
}

fn wanted(token: ExpectedToken, follows_value: bool) -> Option<String> {
    use STokenKind::{Dot, LeftBrace, LeftBracket, LeftParen, Tailstrict};
    Some(match token {
        ExpectedToken::BinaryOp | ExpectedToken::TextBlock => return None,
        ExpectedToken::Simple(Dot | LeftBrace | LeftBracket | LeftParen | Tailstrict)
            if follows_value =>
        {
            return None;
        }
        ExpectedToken::Simple(token) => spelling(token),
        ExpectedToken::EndOfFile => "the end of the file".into(),
        ExpectedToken::Ident => "a name".into(),
        ExpectedToken::Number => "a number".into(),
        ExpectedToken::String => "a string".into(),
        ExpectedToken::Expr => "a value".into(),
    })
}

fn spelling(token: STokenKind) -> String {
    use STokenKind::*;
    #[rustfmt::skip]
    let signs = [
        (Exclam, "!"), (ExclamEq, "!="), (Dollar, "$"), (Percent, "%"), (Amp, "&"), (AmpAmp, "&&"),
        (LeftParen, "("), (RightParen, ")"), (Asterisk, "*"), (Plus, "+"), (PlusColon, "+:"),
        (PlusColonColon, "+::"), (PlusColonColonColon, "+:::"), (Comma, ","), (Minus, "-"),
        (Dot, "."), (Slash, "/"), (Colon, ":"), (ColonColon, "::"), (ColonColonColon, ":::"),
        (Semicolon, ";"), (Lt, "<"), (LtLt, "<<"), (LtEq, "<="), (Eq, "="), (EqEq, "=="), (Gt, ">"),
        (GtEq, ">="), (GtGt, ">>"), (LeftBracket, "["), (RightBracket, "]"), (Hat, "^"),
        (LeftBrace, "{"), (Pipe, "|"), (PipePipe, "||"), (RightBrace, "}"), (Tilde, "~"),
        (Self_, "self"),
    ];
    match signs.iter().find(|(known, _)| *known == token) {
        Some((_, sign)) => format!("`{sign}`"),
        None => format!("`{token:?}`").to_lowercase(),
    }
}

fn of_lexing(error: LexError) -> (SpanId, String) {
    use LexError::*;
    let (span, words) = match error {
        InvalidChar { span, chr } => return (span, format!("{chr:?} has no meaning here")),
        InvalidEscapeInString { span, .. } => (span, "a string has an unknown escape"),
        InvalidUtf8 { span, .. } => (span, "this is not UTF-8"),
        UnfinishedMultilineComment { span } => (span, "a comment has no `*/`"),
        LeadingZeroInNumber { span } => (span, "a number cannot start with a zero"),
        MissingFracDigits { span }
        | MissingExpDigits { span }
        | MissingDigitAfterUnderscore { span } => (span, "a number lacks digits"),
        ExpOverflow { span } => (span, "a number's exponent is too large"),
        IncompleteUnicodeEscape { span } | InvalidUtf16EscapeSequence { span, .. } => {
            (span, "a `\\u` escape names no character")
        }
        UnfinishedString { span } => (span, "a string has no closing quote"),
        MissingLineBreakAfterTextBlockStart { span } => (span, "`|||` must end its line"),
        MissingWhitespaceTextBlockStart { span } => (span, "a text block must be indented"),
        InvalidTextBlockTermination { span } => (span, "a text block has no closing `|||`"),
    };
    (span, words.into())
}

fn of_analysis(error: AnalyzeError) -> (SpanId, String) {
    use AnalyzeError::*;
    let outside = |word| format!("`{word}` is outside any object");
    match error {
        UnknownVariable { span, name } => (span, format!("there is no variable `{name}`")),
        SelfOutsideObject { self_span } => (self_span, outside("self")),
        SuperOutsideObject { super_span } => (super_span, outside("super")),
        DollarOutsideObject { dollar_span } => (dollar_span, outside("$")),
        RepeatedLocalName { repeated_span, name, .. }
        | RepeatedFieldName { repeated_span, name, .. }
        | RepeatedParamName { repeated_span, name, .. } => {
            (repeated_span, format!("`{name}` is declared twice"))
        }
        PositionalArgAfterNamed { arg_span } => {
            (arg_span, "an argument without a name follows one with a name".into())
        }
        TextBlockAsImportPath { span } | ComputedImportPath { span } => {
            (span, "an import's path must be one plain string".into())
        }
    }
}

fn a(kind: EvalErrorValueType) -> &'static str {
    match kind {
        EvalErrorValueType::Null => "null",
        EvalErrorValueType::Bool => "a boolean",
        EvalErrorValueType::Number => "a number",
        EvalErrorValueType::String => "a string",
        EvalErrorValueType::Array => "an array",
        EvalErrorValueType::Object => "an object",
        EvalErrorValueType::Function => "a function",
    }
}

fn operator(operator: BinaryOp) -> &'static str {
    use BinaryOp::*;
    #[rustfmt::skip]
    let signs = [
        (Add, "+"), (Sub, "-"), (Mul, "*"), (Div, "/"), (Rem, "%"), (Shl, "<<"), (Shr, ">>"),
        (Lt, "<"), (Le, "<="), (Gt, ">"), (Ge, ">="), (Eq, "=="), (Ne, "!="), (BitwiseAnd, "&"),
        (BitwiseOr, "|"), (BitwiseXor, "^"), (LogicAnd, "&&"), (LogicOr, "||"),
    ];
    signs.into_iter().find(|(known, _)| *known == operator).map_or("in", |(_, sign)| sign)
}

pub fn of_evaluating(error: EvalErrorKind) -> (Option<SpanId>, Problem) {
    use EvalErrorKind::*;
    let at = |span: SpanId, message: String| (Some(span), Problem::new(message));
    let near = |span: Option<SpanId>, message: String| (span, Problem::new(message));
    let nowhere = |message: &str| (None, Problem::new(message));
    let wrong =
        |span, what, wanted, got| at(span, format!("{what} must be {wanted}, not {}", a(got)));
    match error {
        StackOverflow => (None, Problem::new("calls or values nest too deep").hint(ENDLESS)),
        InfiniteRecursion => nowhere("a value depends on itself"),
        InvalidIndexedType { span, got_type } | InvalidSlicedType { span, got_type } => {
            at(span, format!("{} cannot be indexed like this", a(got_type)))
        }
        SliceIndexOrStepIsNotNumber { span, got_type }
        | StringIndexIsNotNumber { span, got_type }
        | ArrayIndexIsNotNumber { span, got_type } => {
            wrong(span, "the index", "a number", got_type)
        }
        NumericIndexIsNotValid { span, index } => at(span, format!("{index} cannot be an index")),
        NumericIndexOutOfRange { span, index, length } => {
            at(span, format!("the index {index} is out of range for a length of {length}"))
        }
        ObjectIndexIsNotString { span, got_type } | FieldNameIsNotString { span, got_type } => {
            wrong(span, "a field's name", "a string", got_type)
        }
        RepeatedFieldName { span, name } => {
            at(span, format!("the field `{name}` is declared twice"))
        }
        UnknownObjectField { span, field_name } => {
            at(span, format!("there is no field `{field_name}`"))
        }
        FieldOfNonObject { span } => at(span, "only an object has fields".into()),
        SuperWithoutSuperObject { span } => at(span, "this object has no `super`".into()),
        ForSpecValueIsNotArray { span, got_type } => {
            wrong(span, "what `for` goes through", "an array", got_type)
        }
        CondIsNotBool { span, got_type } => wrong(span, "a condition", "a boolean", got_type),
        CalleeIsNotFunction { span, got_type } => {
            near(span, format!("{} cannot be called", a(got_type)))
        }
        TooManyCallArgs { span, num_params } => {
            near(span, format!("too many arguments: the function takes {num_params}"))
        }
        UnknownCallParam { span, param_name } => {
            near(span, format!("the function has no parameter `{param_name}`"))
        }
        RepeatedCallParam { span, param_name } => {
            near(span, format!("the argument `{param_name}` is given twice"))
        }
        CallParamNotBound { span, param_name } => {
            near(span, format!("the function needs the argument `{param_name}`"))
        }
        NativeCallFailed => nowhere("a native function failed"),
        InvalidUnaryOpType { span, op, rhs_type } => {
            let wanted = if op == UnaryOp::LogicNot { "a boolean" } else { "a number" };
            wrong(span, "the operand", wanted, rhs_type)
        }
        InvalidBinaryOpTypes { span, op, lhs_type, rhs_type } => near(
            span,
            format!("`{}` cannot take {} and {}", operator(op), a(lhs_type), a(rhs_type)),
        ),
        NumberNotBitwiseSafe { span } => near(span, "the number is too large for its bits".into()),
        NumberOverflow { span } => near(span, "the number is too large".into()),
        NumberNan { span } => near(span, "the result is not a number".into()),
        DivByZero { span } => near(span, "division by zero".into()),
        ShiftByNegative { span } => near(span, "a shift cannot be negative".into()),
        InvalidStdFuncArgType { func_name, arg_index, expected_types, got_type } => {
            let wanted = Vec::from_iter(expected_types.into_iter().map(a)).join(" or ");
            let (place, got) = (arg_index + 1, a(got_type));
            nowhere(&format!("argument {place} of `std.{func_name}` must be {wanted}, not {got}"))
        }
        AssertFailed { span, message } => at(span, message.unwrap_or("an assertion failed".into())),
        AssertEqualFailed { lhs, rhs } => nowhere(&format!("{lhs:.200} does not equal {rhs:.200}")),
        ExplicitError { span, message } => at(span, message),
        ImportFailed { span, path } => at(span, format!("cannot import `{path}`")),
        UnknownExtVar { name } => {
            let problem = Problem::new(format!("the external variable `{name}` is not set"));
            (None, problem.hint(format!("give it with `--ext-str {name}=TEXT`")))
        }
        ManifestFunction => nowhere("a function cannot be part of JSON or text"),
        CompareNullInequality | CompareBooleanInequality | CompareObjectInequality => {
            nowhere("only numbers, strings and arrays have an order")
        }
        CompareFunctions => nowhere("functions cannot be compared"),
        CompareDifferentTypesInequality { lhs_type, rhs_type } => {
            nowhere(&format!("{} cannot be compared with {}", a(lhs_type), a(rhs_type)))
        }
        PrimitiveEqualsNonPrimitive { got_type } => {
            nowhere(&format!("`std.primitiveEquals` cannot take {}", a(got_type)))
        }
        Other { span, message } => near(span, message),
    }
}
