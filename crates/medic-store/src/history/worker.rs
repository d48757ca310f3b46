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

use super::database::History;
use super::error::Error;

const MAX_UNWRITTEN: usize = 2000;
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(5);
/// Pruning runs with the first write, and then after this many records.
const PRUNE_EVERY: usize = 1000;
/// Switching a new file to WAL needs a lock, and SQLite doesn't wait for it. So we retry, in case another dsh has it.
const OPEN_TRIES: u32 = 5;
const OPEN_RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A message from the thread.
#[derive(Debug, PartialEq, Eq)]
pub enum News {
    /// The file is open, and this is what it holds about the routes.
    Opened(EarlierRuns),
    /// The file can't be used. This is sent only once.
    Trouble(Text),
}

type Query = Box<dyn FnOnce(Result<&History, Error>) + Send>;

enum Job {
    Write(Record),
    Query(Query),
    Flush(Sender<()>),
}

/// Sends [`News`]. The thread and its handle share it, so that only one of them reports trouble.
#[derive(Debug)]
struct NewsSender {
    path: PathBuf,
    outbox: Sender<News>,
    trouble_sent: Once,
}

impl NewsSender {
    fn send_trouble(&self, line: Text) {
        self.trouble_sent.call_once(|| drop(self.outbox.send(News::Trouble(line))));
    }
}

/// The handle to the thread, which ends when this is dropped.
#[derive(Debug)]
pub struct Worker {
    jobs: Sender<Job>,
    news: Receiver<News>,
    news_sender: Arc<NewsSender>,
}

impl Worker {
    /// Starts the thread, which opens the file at `path`.
    pub fn spawn(path: PathBuf) -> std::io::Result<Self> {
        let ((jobs, inbox), (outbox, news)) = (mpsc::channel(), mpsc::channel());
        let news_sender = Arc::new(NewsSender { path, outbox, trouble_sent: Once::new() });
        let state = ThreadState {
            news_sender: news_sender.clone(),
            file: None,
            unwritten: VecDeque::new(),
            failed_at: None,
            trouble: None,
            until_prune: 0,
        };
        std::thread::Builder::new().name("dsh-medic history".into()).spawn(move || state.run(&inbox))?;
        Ok(Self { jobs, news, news_sender })
    }

    fn send(&self, job: Job) {
        // This fails only after the thread has panicked, and then a caller that waits for a reply sees its
        // channel close.
        let _ = self.jobs.send(job);
    }

    /// Queues a record.
    pub fn write(&self, record: Record) {
        self.send(Job::Write(record));
    }

    /// Runs a query after the queued jobs. While the file can't be used, the query sees only this process's records.
    pub fn ask<T: Send + 'static>(
        &self,
        query: impl FnOnce(&History) -> Result<T, Error> + Send + 'static,
    ) -> Receiver<Result<T, Error>> {
        let (reply, answer) = mpsc::channel();
        self.send(Job::Query(Box::new(move |history| drop(reply.send(history.and_then(query))))));
        answer
    }

    /// Waits until the thread has tried to write all queued records. After `timeout`, it sends [`News::Trouble`].
    pub fn flush(&self, timeout: Duration) {
        let (reply, done) = mpsc::channel();
        self.send(Job::Flush(reply));
        if done.recv_timeout(timeout).is_err() {
            let path = self.news_sender.path.display();
            self.news_sender.send_trouble(text!(
                "The history at {path} is locked or slow, so the last records may not be saved.",
                "历史记录 {path} 被锁定或响应过慢，最后几条记录可能未保存。"
            ));
        }
    }

    /// The messages that have not been read yet.
    pub fn news(&self) -> impl Iterator<Item = News> {
        self.news.try_iter()
    }
}

struct ThreadState {
    news_sender: Arc<NewsSender>,
    file: Option<History>,
    unwritten: VecDeque<Record>,
    failed_at: Option<Instant>,
    /// What went wrong at `failed_at`.
    trouble: Option<Text>,
    until_prune: usize,
}

impl ThreadState {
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
            Job::Query(query) => {
                self.save();
                match &self.file {
                    Some(file) => query(Ok(file)),
                    None => match History::of_unwritten(&self.unwritten, self.trouble.clone()) {
                        Ok(memory) => query(Ok(&memory)),
                        Err(error) => query(Err(error)),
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
            let advice = error.advice(&self.news_sender.path);
            self.trouble = Some(advice.clone());
            self.news_sender.send_trouble(advice);
        }
    }

    fn try_save(&mut self) -> Result<(), Error> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => {
                let file = open_with_retries(&self.news_sender.path)?;
                let _ = self.news_sender.outbox.send(News::Opened(file.earlier_runs()?));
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

fn open_with_retries(path: &std::path::Path) -> Result<History, Error> {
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
