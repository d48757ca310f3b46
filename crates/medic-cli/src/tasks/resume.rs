//! The command that resumes a conversation, quoted for the user's shell.

use std::env;
use std::path::Path;

use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Lang;

/// PowerShell treats each of these as a single quote.
const POWERSHELL_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

#[derive(Debug, Clone, Copy)]
pub(super) enum Shell {
    /// sh, bash and zsh. The same quoting suits fish.
    Posix,
    Pwsh,
}

impl Shell {
    /// On Windows, only shells such as Git Bash set `SHELL`.
    pub(super) fn of_user() -> Self {
        match env::var_os("SHELL") {
            Some(shell) if Path::new(&shell).file_stem().is_some_and(|name| name == "pwsh") => Self::Pwsh,
            None if cfg!(windows) => Self::Pwsh,
            _ => Self::Posix,
        }
    }

    fn quote(self, word: &str) -> Option<String> {
        match self {
            Self::Posix => shlex::try_quote(word).ok().map(String::from),
            Self::Pwsh => {
                let double = |text: String, quote: &char| text.replace(*quote, &format!("{quote}{quote}"));
                Some(format!("'{}'", POWERSHELL_QUOTES.iter().fold(word.into(), double)))
            }
        }
    }
}

/// dsh resumes a session only in its own folder. `None` when the folder's name can't be printed as it is.
pub(super) fn command(shell: Shell, folder: &str, session: &str, lang: Lang) -> Option<String> {
    let is_hidden = |c: char| c.is_control() || !c.is_whitespace() && printable(&c.to_string()).is_empty();
    if folder.contains(is_hidden) {
        return None;
    }
    let (folder, session, prompt) = (shell.quote(folder)?, shell.quote(session)?, text!("continue", "继续"));
    let dsh = format!("dsh --profile headless --session-id {session} {}", prompt.get(lang));
    Some(match shell {
        Shell::Posix => format!("cd {folder} && {dsh}"),
        // Windows PowerShell has no `&&`. If the folder is gone, dsh refuses the session.
        Shell::Pwsh => format!("cd -LiteralPath {folder}; {dsh}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_one_literal_word_for_the_shell() {
        let folder = "/home/me/it's  $(x) ’";
        let words = shlex::split(&command(Shell::Posix, folder, "session-1", Lang::En).unwrap()).unwrap();
        assert_eq!(
            words,
            ["cd", folder, "&&", "dsh", "--profile", "headless", "--session-id", "session-1", "continue"]
        );
        assert_eq!(
            command(Shell::Pwsh, folder, "session-1", Lang::Zh).unwrap(),
            "cd -LiteralPath '/home/me/it''s  $(x) ’’'; dsh --profile headless --session-id 'session-1' 继续"
        );
    }

    #[test]
    fn a_folder_with_hidden_characters_gets_no_command() {
        for folder in ["/a\nb", "/a\u{1b}[2J", "/a\u{202e}b"] {
            assert_eq!(command(Shell::Posix, folder, "session-1", Lang::En), None);
        }
    }
}
