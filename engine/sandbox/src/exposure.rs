//! The sensitive files that a generator has seen, and what that makes of its answers.

use std::collections::BTreeSet;

use saltern_model::protocol::generator::{ExpandRequest, Expansion, Resolved};
use saltern_model::protocol::text::decode_text;
use saltern_model::{Origin, Problem, Redactor};

/// A generator shares this with those that it calls, since it can hand them anything.
#[derive(Default)]
pub struct Exposure {
    /// The files, by the names that they were read under.
    files: BTreeSet<String>,
    /// Some of it came by another way than the generator's own reading.
    is_untraceable: bool,
    /// What the files hold, until a message must be masked.
    texts: String,
    redactor: Redactor,
    /// Why files could not be filtered. A generator cannot choose to go on without them.
    refusals: Vec<Problem>,
}

impl Exposure {
    pub fn is_any(&self) -> bool {
        self.is_untraceable || !self.files.is_empty()
    }

    pub fn see_file(&mut self, name: &str, bytes: &[u8], is_callee: bool) {
        self.is_untraceable |= is_callee;
        if self.files.insert(name.into()) || is_callee {
            let text = decode_text(name, bytes.into());
            self.texts += &text.unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
            self.texts.push('\n');
        }
    }

    /// `carries_marks` says that the generator itself marks what it makes of a marked parameter.
    pub fn see_request(&mut self, request: &ExpandRequest, carries_marks: bool) {
        for file in request.documents.iter().chain(&request.attachments) {
            if request.sensitive_files.contains(&file.name) {
                self.see_file(&file.name, file.text.as_bytes(), false);
            }
        }
        let params = &request.params;
        let has_any = params.value.as_object().is_some_and(|it| !it.is_empty());
        if has_any && params.sensitive.iter().any(|mark| mark.is_empty() || !carries_marks) {
            self.is_untraceable = true;
            self.redactor.add_marked(&params.value, &params.sensitive);
        }
    }

    pub fn refuse(&mut self, problem: &Problem) {
        if !self.refusals.contains(problem) {
            self.refusals.push(problem.clone());
        }
    }

    pub fn refusals(&self) -> &[Problem] {
        &self.refusals
    }

    pub fn message(&mut self, text: &str) -> String {
        if !self.is_any() {
            return text.into();
        }
        self.redactor().text_and_codes(text)
    }

    /// Masks what a generator has the command line print.
    pub fn printout(&mut self, text: &mut String) {
        self.redactor().string(text);
    }

    fn redactor(&mut self) -> &Redactor {
        if !self.texts.is_empty() {
            self.redactor.add_text(std::mem::take(&mut self.texts));
        }
        &self.redactor
    }

    pub fn problem(&mut self, problem: &mut Problem) {
        if self.is_any() {
            problem.message = self.message(&problem.message);
            problem.hint = problem.hint.as_ref().map(|hint| self.message(hint).into());
            problem.origin.iter_mut().for_each(|origin| hide_line(origin));
        }
    }

    pub fn resolved(&mut self, resolved: &mut Resolved) {
        if !self.is_any() {
            return;
        }
        resolved.result.sensitive.push(String::new());
        let acts = resolved.after_create.iter_mut().chain(&mut resolved.before_delete);
        acts.for_each(|act| act.sensitive.push(String::new()));
        resolved.problem.iter_mut().chain(&mut resolved.warnings).for_each(|it| self.problem(it));
        let reasons = resolved.replace.iter_mut().chain(&mut resolved.skip);
        reasons.for_each(|reason| *reason = self.message(reason));
    }

    pub fn expansion(&mut self, expansion: &mut Expansion) {
        // A caller could not pass the claim on, as its origins are no longer the names that were read.
        let is_traceable = std::mem::take(&mut expansion.separate_files) && !self.is_untraceable;
        if !self.is_any() {
            return;
        }
        let is_clear = |files: &BTreeSet<String>, origin: &Origin| {
            is_traceable && !origin.file.is_empty() && !files.contains(&origin.file)
        };
        for resource in &mut expansion.resources {
            if !is_clear(&self.files, &resource.origin) {
                resource.sensitive.push(String::new());
                hide_line(&mut resource.origin);
            }
        }
        expansion.outputs.iter_mut().for_each(|output| hide_line(&mut output.origin));
        expansion.heirlooms.iter_mut().for_each(|it| it.resource.sensitive.push(String::new()));
        for problem in expansion.problems.iter_mut().chain(&mut expansion.warnings) {
            if !problem.origin.as_ref().is_some_and(|origin| is_clear(&self.files, origin)) {
                self.problem(problem);
            }
        }
    }
}

/// Without a column, the line itself is not shown.
fn hide_line(origin: &mut Origin) {
    origin.column = 0;
}
