//! Reading a record from its columns and writing it to them, so that no record needs a second struct.

use std::marker::PhantomData;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::expression::{AppearsOnTable, Expression, SelectableExpression, ValidGrouping, is_aggregate};
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::sql_types::{SingleValue, SqlType, is_nullable};

use super::Db;
use super::cells::{Cells, FromCells, Represented, Value};
use super::mapping::{Column, Loaded};
use crate::Result;

/// A struct that is read from several columns.
pub(crate) trait Columns: Sized {
    const COLUMNS: ColumnsOf<Self>;
}

/// A record that is a whole row.
pub(crate) trait Saved {
    fn insert(&self, db: &mut Db) -> Result<()>;
    fn update(&self, db: &mut Db) -> Result<()>;
}

/// What to select for a record: the names of its columns, each after a comma. It is its own SQL type.
pub(crate) struct ColumnsOf<Record>(pub(crate) &'static str, pub(crate) PhantomData<Record>);

impl<Record> Clone for ColumnsOf<Record> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Record> Copy for ColumnsOf<Record> {}

impl<Record: 'static> SqlType for ColumnsOf<Record> {
    type IsNull = is_nullable::NotNull;
}

impl<Record: 'static> SingleValue for ColumnsOf<Record> {}

impl<Record: 'static> Expression for ColumnsOf<Record> {
    type SqlType = Self;
}

impl<Record: 'static, Source> AppearsOnTable<Source> for ColumnsOf<Record> {}

impl<Record: 'static, Source> SelectableExpression<Source> for ColumnsOf<Record> {}

impl<Record> ValidGrouping<()> for ColumnsOf<Record> {
    type IsAggregate = is_aggregate::No;
}

impl<Record> Represented for ColumnsOf<Record> {
    type Raw = Record;
}

impl<Record, DB: Backend> QueryFragment<DB> for ColumnsOf<Record> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_sql(self.0.trim_start_matches(','));
        Ok(())
    }
}

pub(crate) fn field<T: Loaded>(cells: &mut dyn Cells) -> Result<T> {
    T::from_raw(T::Raw::read(cells)?)
}

/// It compiles only if the field has the type that its column is declared with.
pub(crate) fn value<Sql: Represented<Raw = T::Raw>, T: Column<Raw: Into<Value>>>(field: &T) -> Value {
    field.raw().into()
}

/// One row to write: each column's name, with its value.
pub(crate) struct RowWrite<'a> {
    pub(crate) table: &'static str,
    pub(crate) columns: &'a [(&'static str, Value)],
    /// The columns that name the row to update. With none, it is inserted.
    pub(crate) key: &'static [&'static str],
}

impl<DB: Backend> QueryFragment<DB> for RowWrite<'_>
where
    Value: QueryFragment<DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if self.key.is_empty() {
            out.push_sql("INSERT INTO ");
            out.push_sql(self.table);
            for (place, (name, _)) in self.columns.iter().enumerate() {
                out.push_sql(if place == 0 { " (\"" } else { "\", \"" });
                out.push_sql(name);
            }
            for (place, (_, value)) in self.columns.iter().enumerate() {
                out.push_sql(if place == 0 { "\") VALUES (" } else { ", " });
                value.walk_ast(out.reborrow())?;
            }
            out.push_sql(")");
            return Ok(());
        }
        out.push_sql("UPDATE ");
        out.push_sql(self.table);
        for (is_key, opening, joint) in [(false, " SET \"", ", \""), (true, " WHERE \"", " AND \"")] {
            let columns = self.columns.iter().filter(|(name, _)| self.key.contains(name) == is_key);
            for (place, (name, value)) in columns.enumerate() {
                out.push_sql(if place == 0 { opening } else { joint });
                out.push_sql(name);
                out.push_sql("\" = ");
                value.walk_ast(out.reborrow())?;
            }
        }
        Ok(())
    }
}

/// Reads a struct from the columns of a table that have its fields' names.
macro_rules! projection {
    ($record:ident from $table:ident { $($field:ident),+ }) => {
        impl $crate::engine::Columns for $record {
            const COLUMNS: $crate::engine::records::ColumnsOf<Self> = $crate::engine::records::ColumnsOf(
                concat!($(",", stringify!($table), ".\"", stringify!($field), "\""),+),
                std::marker::PhantomData,
            );
        }

        impl $crate::engine::FromCells for $record {
            fn read(cells: &mut dyn $crate::engine::Cells) -> $crate::Result<Self> {
                Ok(Self { $($field: $crate::engine::records::field(cells)?,)+ })
            }
        }

        impl $crate::engine::Loaded for $record {
            type Raw = Self;

            fn from_raw(record: Self) -> $crate::Result<Self> {
                Ok(record)
            }
        }
    };
}
pub(crate) use projection;

/// Declares a table, and how a record is read from it and written to it.
///
/// Diesel is told only of the columns that a query names, since it takes at most 16. Any number of `others` are just
/// loaded and saved. The columns `beside` the record are no fields of it.
macro_rules! record {
    (
        $record:ident in $table:ident ($($key:ident),+) { $($named:ident -> $named_type:ty,)+ }
        $(others { $($other:ident -> $other_type:ty,)+ })?
        $(beside { $($extra:ident -> $extra_type:ty,)+ })?
    ) => {
        diesel::table! {
            use crate::engine::sql_types::*;

            $table ($($key),+) { $($named -> $named_type,)+ $($($extra -> $extra_type,)+)? }
        }

        $crate::engine::record!(@saved $record $table ($($key)+) $($named $named_type,)+ $($($other $other_type,)+)?);
    };
    (@saved $record:ident $table:ident ($($key:ident)+) $($field:ident $type:ty,)+) => {
        $crate::engine::projection!($record from $table { $($field),+ });

        const _: () = {
            use $crate::engine::records::{RowWrite, value};
            use $crate::engine::sql_types::*;

            fn write(record: &$record, db: &mut $crate::engine::Db, key: &'static [&'static str]) -> $crate::Result<()> {
                let columns = [$((stringify!($field), value::<$type, _>(&record.$field))),+];
                db.execute(RowWrite { table: stringify!($table), columns: &columns, key })
            }

            impl $crate::engine::Saved for $record {
                fn insert(&self, db: &mut $crate::engine::Db) -> $crate::Result<()> {
                    write(self, db, &[])
                }

                fn update(&self, db: &mut $crate::engine::Db) -> $crate::Result<()> {
                    write(self, db, &[$(stringify!($key)),+])
                }
            }
        };
    };
}
pub(crate) use record;
