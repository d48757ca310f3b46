//! Turns the attempts in dsh's logs into verdicts and into history's records.

use medic_core::cause::{Cause, Certainty};
use medic_core::diagnose::{Context, compaction_failed, compaction_request_failed, diagnose, tool_timed_out};
use medic_core::evidence::{Ending, Evidence, Failure};
use medic_core::record::{Attempt, Place, Timings, unrepeated};
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::Verdict;
use medic_store::logs::{AfterFailure, Fault, LoggedAttempt};

use crate::app::App;

/// `None` for an attempt that succeeded.
pub(crate) fn verdict(app: &App, logged: &LoggedAttempt) -> Option<Verdict> {
    let context = Context { at_ms: Some(logged.at_ms), ..app.context(&logged.config.provider, &logged.config.model) };
    let of_request = |ending| {
        // We leave `total_ms` empty. With it, the verdict would assume that the plugin saw the request.
        let evidence = Evidence {
            ending,
            first_content_ms: logged.first_content_ms,
            last_silence_ms: logged.last_silence_ms,
            max_tokens: logged.config.max_tokens,
            ..Evidence::default()
        };
        diagnose(&evidence, &context).map(|diagnosed| diagnosed.verdict)
    };
    match logged.fault.as_ref()? {
        // To continue a reply that reached the output cap, the plugin reports it to dsh as a failure with this message.
        Fault::Request(failure) if failure.message == Cause::OutputCap.meaning().en => of_request(Ending::MaxTokens),
        Fault::Request(failure) => {
            let failure = Failure { message: app.redactor.mask(&failure.message), ..failure.clone() };
            of_request(Ending::Failed { failure })
        }
        Fault::MaxTokens => of_request(Ending::MaxTokens),
        Fault::Compaction(error) => {
            let message = app.redactor.mask(error);
            // dsh's own errors are about the summary, and begin with "summar". Any other error came from the request.
            if !message.starts_with("summar") {
                let failure = Failure { message: message.clone(), ..Failure::default() };
                if let Some(verdict) = of_request(Ending::Failed { failure })
                    && verdict.certainty > Certainty::Guess
                {
                    return Some(compaction_request_failed(verdict));
                }
            }
            Some(compaction_failed(context.dsh, &message, None))
        }
        Fault::ToolTimeout { tool, limit_ms } => {
            Some(tool_timed_out(context.dsh, tool, &limit_ms.map(|ms| ms.to_string()).unwrap_or_default()))
        }
    }
}

/// A logged attempt in the form that history keeps.
pub(crate) fn attempt(app: &App, logged: &LoggedAttempt, session: &str, conversation: &str) -> Attempt {
    let place = Place {
        at_ms: logged.at_ms,
        session: session.into(),
        conversation: conversation.into(),
        turn: logged.turn,
        provider: logged.config.provider.clone(),
        model: logged.config.model.clone(),
    };
    Attempt {
        place,
        step: logged.step,
        attempt: logged.attempt,
        purpose: logged.purpose(),
        timings: Timings { first_content_ms: logged.first_content_ms, total_ms: logged.total_ms, ..Timings::default() },
        verdict: verdict(app, logged),
        next: Some(next(logged)),
        ..Attempt::default()
    }
}

fn next(logged: &LoggedAttempt) -> Text {
    match (logged.after_failure, &logged.fault) {
        (Some(AfterFailure::Retry { retry, of, delay_ms }), _) => {
            let of = of.map_or_else(Text::default, |max| text!(" of {max}", "（最多 {max} 次）"));
            let delay = Text::duration(delay_ms);
            text!("retry {retry}{of} in {delay}", "{delay}后进行第 {retry} 次重试{of}", of = of, delay = delay)
        }
        (Some(AfterFailure::TurnFailed), _) => text!("no retry followed", "此后没有重试"),
        (None, Some(Fault::Request(_))) => text!("the log shows no wait for a retry", "日志中没有等待重试的记录"),
        (None, _) => unrepeated(logged.purpose()),
    }
}
