//! A thread that owns the history, so that no disk access ever blocks dsh's event loop.
//!
//! When the file can't be written, records wait in memory and the file is tried again later.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use medic_core::engine::EarlierRuns;
use medic_core::record::Record;
use medic_core::text;
use medic_core::text::Text;

use super::{Error, History};

const MAX_UNWRITTEN: usize = 2000;
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(5);
/// Pruning runs with the first write, and then after this many records.
const PRUNE_EVERY: usize = 1000;
/// SQLite doesn't wait for the lock that switching a new file to WAL needs, so processes that start together retry.
const OPEN_TRIES: u32 = 5;
const OPEN_RETRY_PAUSE: Duration = Duration::from_millis(20);

/// What the thread has to tell.
#[derive(Debug, PartialEq, Eq)]
pub enum News {
    /// The file is open, and this is what it knows of the routes.
    Opened(EarlierRuns),
    /// The file can't be used. Said once.
    Trouble(Text),
}

type Question = Box<dyn FnOnce(Result<&History, Error>) + Send>;

enum Job {
    Write(Record),
    Ask(Question),
    Flush(Sender<()>),
}

/// Sends the news from either side.
#[derive(Debug)]
struct Herald {
    path: PathBuf,
    outbox: Sender<News>,
    said_trouble: Once,
}

impl Herald {
    fn trouble(&self, line: Text) {
        self.said_trouble.call_once(|| drop(self.outbox.send(News::Trouble(line))));
    }
}

/// The handle to the thread, which ends when this is dropped.
#[derive(Debug)]
pub struct Worker {
    jobs: Sender<Job>,
    news: Receiver<News>,
    herald: Arc<Herald>,
}

impl Worker {
    /// Starts the thread, which opens the file at `path`.
    pub fn spawn(path: PathBuf) -> std::io::Result<Self> {
        let ((jobs, inbox), (outbox, news)) = (mpsc::channel(), mpsc::channel());
        let herald = Arc::new(Herald { path, outbox, said_trouble: Once::new() });
        let state = State {
            herald: herald.clone(),
            file: None,
            unwritten: VecDeque::new(),
            failed_at: None,
            trouble: None,
            until_prune: 0,
        };
        std::thread::Builder::new().name("dsh-medic history".into()).spawn(move || state.run(&inbox))?;
        Ok(Self { jobs, news, herald })
    }

    fn send(&self, job: Job) {
        // This fails only after the thread has panicked, and then whoever waits sees their channel close.
        let _ = self.jobs.send(job);
    }

    /// Queues a record.
    pub fn write(&self, record: Record) {
        self.send(Job::Write(record));
    }

    /// Runs a query after all that is queued. While the file can't be used, it sees this process's records alone.
    pub fn ask<T: Send + 'static>(
        &self,
        query: impl FnOnce(&History) -> Result<T, Error> + Send + 'static,
    ) -> Receiver<Result<T, Error>> {
        let (reply, answer) = mpsc::channel();
        self.send(Job::Ask(Box::new(move |history| drop(reply.send(history.and_then(query))))));
        answer
    }

    /// Waits until all that is queued has been tried. Running out of `patience` is [`News::Trouble`].
    pub fn flush(&self, patience: Duration) {
        let (reply, done) = mpsc::channel();
        self.send(Job::Flush(reply));
        if done.recv_timeout(patience).is_err() {
            let path = self.herald.path.display();
            self.herald.trouble(text!(
                "The history at {path} is locked or slow, so the last records may not be saved.",
                "历史记录 {path} 被锁定或响应过慢，最后几条记录可能未保存。"
            ));
        }
    }

    /// What has happened since the last call.
    pub fn news(&self) -> impl Iterator<Item = News> {
        self.news.try_iter()
    }
}

struct State {
    herald: Arc<Herald>,
    file: Option<History>,
    unwritten: VecDeque<Record>,
    failed_at: Option<Instant>,
    /// What went wrong then.
    trouble: Option<Text>,
    until_prune: usize,
}

impl State {
    fn run(mut self, inbox: &Receiver<Job>) {
        self.save();
        while let Ok(first) = inbox.recv() {
            for job in std::iter::once(first).chain(inbox.try_iter().take(MAX_UNWRITTEN / 2)) {
                self.handle(job);
            }
            self.save();
        }
    }

    fn handle(&mut self, job: Job) {
        match job {
            Job::Write(record) => {
                self.unwritten.push_back(record);
                self.unwritten.drain(..self.unwritten.len().saturating_sub(MAX_UNWRITTEN));
            }
            Job::Ask(question) => {
                self.save();
                match &self.file {
                    Some(file) => question(Ok(file)),
                    None => match History::stand_in(&self.unwritten, self.trouble.clone()) {
                        Ok(memory) => question(Ok(&memory)),
                        Err(error) => question(Err(error)),
                    },
                }
            }
            Job::Flush(reply) => {
                self.save();
                let _ = reply.send(());
            }
        }
    }

    fn save(&mut self) {
        if self.failed_at.is_some_and(|at| at.elapsed() < PAUSE_AFTER_ERROR) {
            return;
        }
        if let Err(error) = self.try_save() {
            self.file = None;
            self.failed_at = Some(Instant::now());
            self.herald.trouble(self.trouble.insert(error.advice(&self.herald.path)).clone());
        }
    }

    fn try_save(&mut self) -> Result<(), Error> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => {
                let file = open_patiently(&self.herald.path)?;
                let _ = self.herald.outbox.send(News::Opened(file.earlier_runs()?));
                closed.insert(file)
            }
        };
        let Some(newest_ms) = self.unwritten.back().map(Record::at_ms) else { return Ok(()) };
        file.write(&self.unwritten)?;
        self.until_prune = self.until_prune.saturating_sub(self.unwritten.drain(..).count());
        if self.until_prune == 0 {
            self.until_prune = PRUNE_EVERY;
            file.prune(newest_ms)?;
        }
        Ok(())
    }
}

fn open_patiently(path: &std::path::Path) -> Result<History, Error> {
    let began = Instant::now();
    loop {
        match History::open(path) {
            Err(error) if error.is_busy() && began.elapsed() < OPEN_RETRY_PAUSE * OPEN_TRIES => {
                std::thread::sleep(OPEN_RETRY_PAUSE);
            }
            result => return result,
        }
    }
}
