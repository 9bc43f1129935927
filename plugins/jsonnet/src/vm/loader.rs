//! Answers the library's calls: imports, native functions and traces. It knows where each span is.

use std::collections::HashMap;

use rsjsonnet_lang::interner::InternedStr;
use rsjsonnet_lang::program::{
    Callbacks, EvalError, EvalErrorKind, EvalStackTraceItem, ImportError, NativeError, Program,
    Thunk, Value as Evaluated,
};
use rsjsonnet_lang::span::{SpanContextId, SpanId};
use saltern_sdk::prelude::*;
use saltern_sdk::{Level, log};

use super::rewrite::{PRELUDE, rewrite};
use super::{Dialect, errors, format, numbers, values};
use crate::paths;

const PRELUDE_PATH: &str = "<saltern>";
const PRELUDE_NATIVES: [(&str, &[&str]); 6] = [
    ("saltern.spell", &["value"]),
    ("saltern.mark", &["value"]),
    ("saltern.unmark", &["text"]),
    ("saltern.format", &["template", "values"]),
    ("saltern.formatKeys", &["template"]),
    ("saltern.spend", &[]),
];
const MAX_TAIL_CALLS: u32 = 500_000;
const SHOWN_FRAMES: usize = 6;

/// Where some code was written.
pub struct Place {
    file: String,
    first_line: u32,
}

impl Place {
    pub fn at(origin: &Origin) -> Self {
        Self { file: origin.file.clone(), first_line: origin.line.max(1) }
    }

    fn origin(&self, code: &str, byte: usize) -> Origin {
        let lines_before = code.bytes().take(byte).filter(|it| *it == b'\n').count();
        Origin::new(&self.file, self.first_line as usize + lines_before)
    }
}

pub struct Loader<'p> {
    source: &'p Source,
    libraries: Vec<String>,
    dialect: Dialect,
    /// By path, with `None` for a file that is not there.
    files: HashMap<String, Option<Thunk<'p>>>,
    /// By the importing folder and the import's text.
    generated: HashMap<(String, String), Thunk<'p>>,
    /// By the names of their arguments.
    callers: HashMap<String, Thunk<'p>>,
    /// The user's code, as it was rewritten.
    loaded: HashMap<SpanContextId, (Place, String)>,
    tail_calls: u32,
    /// Why the last call failed, which the library's errors cannot carry.
    failure: Option<Problem>,
}

impl<'p> Loader<'p> {
    pub fn new(
        program: &mut Program<'p>,
        source: &'p Source,
        libraries: Vec<String>,
        dialect: Dialect,
    ) -> Result<Self> {
        let natives = dialect.natives.iter().map(|it| (it.name, it.params));
        for (name, params) in natives.chain(PRELUDE_NATIVES) {
            let params = Vec::from_iter(params.iter().map(|it| program.intern_str(it)));
            program.register_native_func(program.intern_str(name), &params);
        }
        let prelude = own_code(program, include_str!("prelude.libsonnet"))?;
        Ok(Self {
            source,
            libraries,
            dialect,
            files: HashMap::from([(PRELUDE_PATH.into(), Some(prelude))]),
            generated: HashMap::new(),
            callers: HashMap::new(),
            loaded: HashMap::new(),
            tail_calls: 0,
            failure: None,
        })
    }

    pub fn file(&mut self, program: &mut Program<'p>, path: &str) -> Result<Option<Thunk<'p>>> {
        if let Some(known) = self.files.get(path) {
            return Ok(known.clone());
        }
        let place = Place { file: path.into(), first_line: 1 };
        let code = self.source.read_text(path)?;
        let thunk = code.map(|code| self.code(program, &code, place)).transpose()?;
        self.files.insert(path.into(), thunk.clone());
        Ok(thunk)
    }

    pub fn code(
        &mut self,
        program: &mut Program<'p>,
        code: &str,
        place: Place,
    ) -> Result<Thunk<'p>> {
        let mistake = |code, (at, message)| Problem::new(message).at(place.origin(code, at));
        let body = rewrite(code).map_err(|it| mistake(code, it))?;
        let whole = format!(
            "local {PRELUDE} = import '{PRELUDE_PATH}', std = {PRELUDE}.std {{ thisFile:: {} }}; {body}",
            json!(place.file)
        );
        let (context, _) = program.span_manager_mut().insert_source_context(whole.len());
        let thunk = program.load_source(context, whole.as_bytes(), false, "").map_err(|error| {
            let (span, message) = errors::of_loading(error);
            mistake(&whole, (program.span_manager().get_span(span).1, message))
        })?;
        self.loaded.insert(context, (place, whole));
        Ok(thunk)
    }

    /// A function of a file's value and of these arguments, which gives the file's output.
    pub fn caller(&mut self, program: &mut Program<'p>, names: &[&str]) -> Result<Thunk<'p>> {
        let is_word = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let unfit = |name| Problem::new(format!("`{name}` cannot name a top-level argument"));
        if let Some(name) = names.iter().find(|it| !is_word(it)) {
            return Err(unfit(name.to_string()));
        }
        let params = String::from_iter((0..names.len()).map(|index| format!(", _{index}")));
        let named = names.iter().enumerate().map(|(index, name)| format!("{name} = _{index}, "));
        let named = String::from_iter(named);
        if let Some(known) = self.callers.get(&named) {
            return Ok(known.clone());
        }
        let code = format!(
            "function(top{params}) (import '{PRELUDE_PATH}')
               .bounded(if std.isFunction(top) then top({named}) else top)"
        );
        let thunk = own_code(program, &code).map_err(|_| unfit(names.join("` or `")))?;
        self.callers.insert(named, thunk.clone());
        Ok(thunk)
    }

    /// The error at the innermost line of the user's own, with a few of the lines that led there.
    pub fn explain(&mut self, program: &Program<'p>, error: EvalError) -> Problem {
        let is_ours = matches!(
            error.kind,
            EvalErrorKind::ImportFailed { .. } | EvalErrorKind::NativeCallFailed
        );
        let (span, described) = errors::of_evaluating(error.kind);
        let mut problem = self.failure.take().filter(|_| is_ours).unwrap_or(described);
        let spans = span.into_iter().chain(error.stack_trace.iter().rev().filter_map(span_of));
        let mut frames = Vec::from_iter(problem.origin.take().map(|it| *it));
        let mut seen = Vec::new();
        for span in spans {
            if frames.len() < SHOWN_FRAMES && !seen.contains(&span) {
                seen.push(span);
                frames.extend(self.origin(program, span).filter(|it| !frames.contains(it)));
            }
        }
        let Some((first, outer)) = frames.split_first() else { return problem };
        if !outer.is_empty() {
            let trace = Vec::from_iter(outer.iter().map(ToString::to_string)).join(", ");
            let advice = problem.hint.take().map(|it| format!("{it}; ")).unwrap_or_default();
            problem = problem.hint(format!("{advice}reached from {trace}"));
        }
        problem.at(first.clone())
    }

    fn origin(&self, program: &Program<'p>, span: SpanId) -> Option<Origin> {
        let (context, start, _) = program.span_manager().get_span(span);
        self.loaded.get(&context).map(|(place, code)| place.origin(code, start))
    }

    fn folder_at(&self, program: &Program<'p>, span: SpanId) -> String {
        let found = self.loaded.get(&program.span_manager().get_span(span).0);
        found.map_or_else(|| ".".into(), |(place, _)| paths::folder_of(&place.file))
    }

    /// What `open` makes of the first file that `path` may mean.
    fn search<T>(
        &mut self,
        folder: String,
        path: &str,
        mut open: impl FnMut(&mut Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        let folders = [folder].into_iter().chain(self.libraries.iter().rev().cloned());
        let mut tried = Vec::new();
        for candidate in Vec::from_iter(folders.map(|folder| paths::join(&folder, path))) {
            if let Some(found) = open(self, &candidate)? {
                return Ok(found);
            } else if !tried.contains(&candidate) {
                tried.push(candidate);
            }
        }
        Err(Problem::new(format!("cannot find the import `{path}`"))
            .hint(format!("there is no `{}`", tried.join("` and no `"))))
    }

    fn imported(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<Thunk<'p>> {
        let folder = if path == PRELUDE_PATH { ".".into() } else { self.folder_at(program, from) };
        let key = (folder, path.to_owned());
        if let Some(known) = self.generated.get(&key) {
            return Ok(known.clone());
        }
        let Some(code) = (self.dialect.generate)(self.source, &key.0, path)? else {
            return self.search(key.0, path, |loader, path| loader.file(program, path));
        };
        let place = Place { file: paths::join(&key.0, "<generated import>"), first_line: 1 };
        let thunk = self.code(program, &code, place)?;
        self.generated.insert(key, thunk.clone());
        Ok(thunk)
    }

    fn native(
        &mut self,
        program: &mut Program<'p>,
        name: &str,
        arguments: &[Evaluated<'p>],
    ) -> Result<Evaluated<'p>> {
        let text = |value: &Evaluated<'p>| {
            value.to_string().ok_or_else(|| Problem::new("only a string can be formatted"))
        };
        let answer = match (name, arguments) {
            ("saltern.spell", [value]) => values::to_text(program, value)?.into(),
            ("saltern.mark", [value]) => return values::marked(program, value),
            ("saltern.unmark", [marked]) => numbers::unmark(&text(marked)?).into(),
            ("saltern.formatKeys", [template]) => format::keys(&text(template)?)?.into(),
            ("saltern.format", [template, given]) => {
                format::fill(program, &text(template)?, given)?.into()
            }
            ("saltern.spend", []) if self.tail_calls < MAX_TAIL_CALLS => {
                self.tail_calls += 1;
                true.into()
            }
            ("saltern.spend", []) => {
                let message = format!("there are more than {MAX_TAIL_CALLS} `tailstrict` calls");
                return Err(Problem::new(message).hint(errors::ENDLESS));
            }
            _ => {
                let native = self.dialect.natives.iter().find(|it| it.name == name);
                let native = native.ok_or_else(|| Problem::new(format!("there is no `{name}`")))?;
                let arguments =
                    arguments.iter().map(values::to_json).collect::<Result<Vec<_>>>()?;
                (native.run)(self.source, &arguments)
                    .map_err(|it| Problem { message: format!("`{name}`: {}", it.message), ..it })?
            }
        };
        Ok(values::from_json(program, &answer))
    }

    fn keeping_failure<T, E>(&mut self, result: Result<T>, error: E) -> Result<T, E> {
        result.map_err(|problem| {
            self.failure = Some(problem);
            error
        })
    }
}

/// Loads code of this plugin's own, which no trace shows.
fn own_code<'p>(program: &mut Program<'p>, code: &str) -> Result<Thunk<'p>> {
    let (context, _) = program.span_manager_mut().insert_source_context(code.len());
    let thunk = program.load_source(context, code.as_bytes(), true, "");
    thunk.map_err(|error| Problem::new(errors::of_loading(error).1))
}

fn span_of(frame: &EvalStackTraceItem) -> Option<SpanId> {
    use EvalStackTraceItem as Frame;
    match frame {
        Frame::Expr { span } | Frame::Variable { span, .. } | Frame::Import { span } => Some(*span),
        Frame::Call { span, .. } | Frame::ArrayItem { span, .. } => *span,
        Frame::ObjectField { span, .. } => *span,
        _ => None,
    }
}

impl<'p> Callbacks<'p> for Loader<'p> {
    fn import(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<Thunk<'p>, ImportError> {
        let thunk = self.imported(program, from, path);
        self.keeping_failure(thunk, ImportError)
    }

    fn import_str(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<String, ImportError> {
        Ok(String::from_utf8_lossy(&self.import_bin(program, from, path)?).into_owned())
    }

    fn import_bin(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<Vec<u8>, ImportError> {
        let folder = self.folder_at(program, from);
        let bytes = self.search(folder, path, |loader, path| loader.source.read(path));
        self.keeping_failure(bytes, ImportError)
    }

    fn trace(&mut self, program: &mut Program<'p>, message: &str, stack: &[EvalStackTraceItem]) {
        let origin = stack.iter().rev().filter_map(span_of).find_map(|it| self.origin(program, it));
        log(Level::Info, format!("{}: {message}", origin.unwrap_or_default()));
    }

    fn native_call(
        &mut self,
        program: &mut Program<'p>,
        name: InternedStr<'p>,
        arguments: &[Evaluated<'p>],
    ) -> Result<Evaluated<'p>, NativeError> {
        let value = self.native(program, name.value(), arguments);
        self.keeping_failure(value, NativeError)
    }
}
