//! The values that columns hold, read from a row one after another and bound to a statement likewise.
//!
//! Diesel reads and writes a row as one tuple, which costs code for each width and caps the number of columns.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::deserialize::FromSql;
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::row::Row;
use diesel::serialize::ToSql;
use diesel::sql_types::{Double, HasSqlType};

use super::sql_types::{
    BigInt, Binary, Bool, Id, Integer, Json, Moment, Nullable, RawId, RawJson, RawTime, Text,
};
use crate::{Error, Result};

/// The Rust type that an SQL type is read as.
pub(crate) trait Represented {
    type Raw;
}

/// What takes up the next columns of a row.
pub(crate) trait FromCells: Sized {
    fn read(cells: &mut dyn Cells) -> Result<Self>;
}

/// Walks along one row.
pub(super) struct Cursor<'a, R, DB> {
    row: &'a R,
    next: usize,
    bytes_read: usize,
    backend: std::marker::PhantomData<DB>,
}

impl<'a, 'r, R: Row<'r, DB>, DB: Backend> Cursor<'a, R, DB> {
    pub(super) fn new(row: &'a R) -> Self {
        Self { row, next: 0, bytes_read: 0, backend: std::marker::PhantomData }
    }

    fn take<Sql, Raw>(&mut self) -> Result<Option<Raw>>
    where
        Option<Raw>: FromSql<Nullable<Sql>, DB>,
    {
        self.next += 1;
        self.row.get_value(self.next - 1).map_err(|cause| Error::Corrupt(cause.to_string()))
    }
}

fn null() -> Error {
    Error::Corrupt("a column that needs a value is null".to_owned())
}

macro_rules! cell_types {
    ($($sql:ident => $raw:ty, $method:ident $(, $length:expr)?;)+) => {
        /// Each method takes the next column.
        pub(crate) trait Cells {
            $(fn $method(&mut self) -> Result<Option<$raw>>;)+
            /// Of the texts and the like that have been taken so far.
            fn bytes_read(&self) -> usize;
        }

        impl<'r, R: Row<'r, DB>, DB: Backend> Cells for Cursor<'_, R, DB>
        where
            $($raw: FromSql<$sql, DB>,)+
        {
            $(fn $method(&mut self) -> Result<Option<$raw>> {
                let value = self.take::<$sql, $raw>()?;
                $(self.bytes_read += value.as_ref().map_or(0, $length);)?
                Ok(value)
            })+

            fn bytes_read(&self) -> usize {
                self.bytes_read
            }
        }

        /// A parameter of any type.
        pub(crate) enum Value {
            $($sql(Option<$raw>),)+
        }

        impl<DB: Backend $(+ HasSqlType<$sql>)+> QueryFragment<DB> for Value
        where
            $($raw: ToSql<$sql, DB>,)+
        {
            fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
                match self {
                    $(Self::$sql(value) => out.push_bind_param::<Nullable<$sql>, _>(value),)+
                }
            }
        }

        $(
            impl Represented for $sql {
                type Raw = $raw;
            }

            impl FromCells for $raw {
                fn read(cells: &mut dyn Cells) -> Result<Self> {
                    cells.$method()?.ok_or_else(null)
                }
            }

            impl FromCells for Option<$raw> {
                fn read(cells: &mut dyn Cells) -> Result<Self> {
                    cells.$method()
                }
            }

            impl From<$raw> for Value {
                fn from(value: $raw) -> Self {
                    Self::$sql(Some(value))
                }
            }

            impl From<Option<$raw>> for Value {
                fn from(value: Option<$raw>) -> Self {
                    Self::$sql(value)
                }
            }
        )+
    };
}

cell_types! {
    Id => RawId, id;
    Moment => RawTime, moment;
    Json => RawJson, json, |json: &RawJson| json.0.len();
    Text => String, text, String::len;
    BigInt => i64, big_integer;
    Integer => i32, integer;
    Double => f64, double;
    Bool => bool, flag;
    Binary => Vec<u8>, bytes, Vec::len;
}

impl<Sql: Represented> Represented for Nullable<Sql> {
    type Raw = Option<Sql::Raw>;
}

macro_rules! tuples {
    ($(($($part:ident),+))+) => {$(
        impl<$($part: Represented),+> Represented for ($($part,)+) {
            type Raw = ($($part::Raw,)+);
        }

        impl<$($part: FromCells),+> FromCells for ($($part,)+) {
            fn read(cells: &mut dyn Cells) -> Result<Self> {
                Ok(($($part::read(cells)?,)+))
            }
        }
    )+};
}

tuples!((A, B)(A, B, C, D, E, F));
