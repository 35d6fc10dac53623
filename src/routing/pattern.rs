use globset::{GlobBuilder, GlobMatcher};

/// Globs, of which any one may match. `*` also matches dots, so `root.ml.*` covers every queue below `root.ml`.
#[derive(Clone, Debug)]
pub struct Pattern(Vec<GlobMatcher>);

impl Pattern {
    pub fn new(globs: &[String]) -> Result<Self, globset::Error> {
        Self::build(globs, false)
    }

    /// For tags and types, which an RM matches in any case.
    pub fn any_case(globs: &[String]) -> Result<Self, globset::Error> {
        Self::build(globs, true)
    }

    fn build(globs: &[String], any_case: bool) -> Result<Self, globset::Error> {
        let compile = |glob: &String| Ok(GlobBuilder::new(glob).case_insensitive(any_case).build()?.compile_matcher());
        globs.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn globs(&self) -> Vec<String> {
        self.0.iter().map(|matcher| matcher.glob().to_string()).collect()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|glob| glob.is_match(text))
    }
}
