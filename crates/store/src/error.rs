//! A failure of the database, and what a person is told of it.

use std::fmt;

use model::error::Kind;

/// Wraps sqlx's error so that `?` can turn it into the model's, which knows no database.
#[derive(Debug)]
pub struct Error(pub sqlx::Error);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether Postgres objects to the values, so that the same statement would fail again.
    pub fn is_refusal(&self) -> bool {
        let code = self.0.as_database_error().and_then(|error| error.code());
        code.is_some_and(|code| ["21", "22", "23", "54", "P0"].iter().any(|class| code.starts_with(class)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self(error)
    }
}

impl From<Error> for model::error::Error {
    fn from(Error(error): Error) -> Self {
        let code = error.as_database_error().and_then(|e| e.code()).unwrap_or_default().into_owned();
        match (&error, code.as_str()) {
            (_, "23505") => Self::conflict("That exists already."),
            (_, "22021" | "22P05") => Self::new(Kind::Invalid, "Text can't contain a NUL character."),
            (sqlx::Error::PoolTimedOut | sqlx::Error::Io(_), _)
            | (_, "25P03" | "57014" | "57P01" | "57P02" | "57P03") => {
                tracing::error!(%error, "Postgres is unavailable");
                Self::new(Kind::Unavailable, "The portal's database doesn't answer. Try again in a moment.")
            }
            _ => Self::internal(error),
        }
    }
}
