//! Tests that run the engine inside a model of dsh, on a made-up clock.

mod against_dsh;
mod continuing;
mod fallback;
mod kept;
mod one_turn;
mod properties;
mod provider;
mod repairing;
mod shared_route;
mod timers;
mod trace;
mod unattended;
mod world;

use provider::{Answer, Arrival, refuse};

const OK: Answer = Answer::Serve(100);
const UNREACHABLE: Answer = Answer::Socket("ECONNREFUSED");

fn busy() -> Answer {
    refuse(503, "The server is overloaded")
}

fn loading() -> Answer {
    refuse(503, "Loading model")
}

fn broke() -> Answer {
    refuse(402, "Insufficient Balance")
}

/// The provider `main` gives `fault` until `end`, and all else is served.
fn until(end: u64, fault: Answer) -> impl FnMut(&Arrival) -> Answer {
    move |arrival| if arrival.at < end && arrival.route.provider == "main" { fault.clone() } else { OK }
}
