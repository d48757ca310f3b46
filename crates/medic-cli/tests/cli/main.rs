//! The built command, run on homes made for each test.

mod causes_page;
mod check;
mod conventions;
mod explain;
mod report;
mod rig;
mod tasks;
mod why;
