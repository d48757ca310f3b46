//! The repairs that a route is known to need.
//!
//! An experiment can succeed by luck, and some of its edits may not be needed. So we send a later request without such
//! edits. If the route answers, we forget them. If it refuses, which costs nothing, we keep them.

use super::edit::Edit;
use super::search::AppliedEdit;

/// A route's repairs.
#[derive(Debug, Clone, Default)]
pub struct KnownRepairs {
    proven: Vec<Edit>,
    /// Groups that no request has been sent without yet.
    unproven: Vec<Vec<Edit>>,
}

impl KnownRepairs {
    /// All the edits, proven or not.
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.proven.iter().chain(self.unproven.iter().flatten())
    }

    /// The groups to test by sending a request without them. The group that is least likely to be needed comes first.
    pub fn unproven(&self) -> impl Iterator<Item = &Vec<Edit>> {
        self.unproven.iter().rev()
    }

    /// Remembers the edits of a request that has succeeded.
    pub fn learn(&mut self, found: &[AppliedEdit]) {
        self.remove(|old| found.iter().any(|new| new.edit.conflicts_with(old)));
        let with = |is_proven| found.iter().filter(move |it| it.is_proven == is_proven).map(|it| it.edit.clone());
        self.proven.extend(with(true));
        self.add_halves(with(false).flat_map(one_field_each).collect());
    }

    /// A request was served without this group.
    pub fn note_unneeded(&mut self, group: &[Edit]) {
        self.remove(|edit| group.contains(edit));
    }

    /// A request was refused without this group, so at least one of its edits is needed.
    pub fn note_needed(&mut self, group: &[Edit]) {
        let Some(at) = self.unproven.iter().position(|known| known == group) else { return };
        let group = self.unproven.remove(at);
        if group.len() == 1 { self.proven.extend(group) } else { self.add_halves(group) }
    }

    fn add_halves(&mut self, mut edits: Vec<Edit>) {
        let second = edits.split_off(edits.len() / 2);
        self.unproven.extend([edits, second].into_iter().filter(|half| !half.is_empty()));
    }

    fn remove(&mut self, picks: impl Fn(&Edit) -> bool) {
        for edits in self.unproven.iter_mut().chain([&mut self.proven]) {
            edits.retain(|edit| !picks(edit));
        }
        self.unproven.retain(|group| !group.is_empty());
    }
}

/// An experiment leaves out several fields in one edit. We split that edit, so that we can test each field alone.
fn one_field_each(edit: Edit) -> Vec<Edit> {
    match edit {
        Edit::LeaveOut(fields) => fields.into_iter().map(|field| Edit::LeaveOut(vec![field])).collect(),
        other => vec![other],
    }
}
