//! Keeps `plugin/core.generated.ts` equal to the Rust types. Run with `UPDATE_GENERATED=1` to rewrite it.

use std::collections::BTreeMap;
use std::path::Path;

use medic_core::config::change::{Mutation, WriteError};
use medic_core::config::dsh::DshSnapshot;
use medic_core::engine::{Finished, PollResult, Recovery, Request, SessionEvent};
use medic_core::evidence::Evidence;
use medic_view::protocol::{PageReply, PageRequest};
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only named types have a file of their own.
        if T::output_path().is_some() && self.by_name.insert(T::ident(&self.config), T::decl(&self.config)).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_generated_types_are_current() {
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    all.visit::<PollResult>();
    all.visit::<Evidence>();
    all.visit::<Finished>();
    all.visit::<DshSnapshot>();
    all.visit::<Mutation>();
    all.visit::<PageReply>();
    all.visit::<PageRequest>();
    all.visit::<Recovery>();
    all.visit::<Request>();
    all.visit::<SessionEvent>();
    all.visit::<WriteError>();

    let comments = regex_lite::Regex::new(r"(?s)\s*/\*\*.*?\*/\s*").unwrap();
    let lines = all.by_name.values().map(|declaration| format!("export {}", comments.replace_all(declaration, " ")));
    let header = "// Generated from the Rust types, which hold the docs: UPDATE_GENERATED=1 cargo test -p medic-node";
    let expected = std::iter::once(header.into()).chain(lines).collect::<Vec<String>>().join("\n") + "\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../plugin/core.generated.ts");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert_eq!(std::fs::read_to_string(&path).unwrap(), expected, "{header}");
}
