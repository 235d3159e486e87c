//! Diesel's queries as what tokio-postgres sends, and what it receives as diesel's rows.

use std::error::Error;
use std::num::NonZeroU32;
use std::ops::Range;

use bytes::BytesMut;
use diesel::pg::{Pg, PgMetadataLookup, PgQueryBuilder, PgTypeMetadata, PgValue};
use diesel::query_builder::bind_collector::RawBytesBindCollector;
use diesel::query_builder::{QueryBuilder, QueryFragment};
use diesel::row::{Field, PartialRow, RowIndex, RowSealed};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

type Coded<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// A statement's text, and the types of its parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) sql: String,
    pub(super) types: Vec<Type>,
}

/// A parameter that diesel has already encoded.
#[derive(Debug, PartialEq)]
pub(super) struct Parameter(Option<Vec<u8>>);

impl ToSql for Parameter {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Coded<IsNull> {
        out.extend_from_slice(self.0.as_deref().unwrap_or_default());
        Ok(if self.0.is_some() { IsNull::No } else { IsNull::Yes })
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// The schema has only built-in types, whose ids diesel knows without asking.
struct NoCustomTypes;

impl PgMetadataLookup for NoCustomTypes {
    fn lookup_type(&mut self, _: &str, _: Option<&str>) -> PgTypeMetadata {
        PgTypeMetadata::new(0, 0)
    }
}

fn bound(query: &dyn QueryFragment<Pg>) -> crate::Result<RawBytesBindCollector<Pg>> {
    let mut bound = RawBytesBindCollector::<Pg>::new();
    query.collect_binds(&mut bound, &mut NoCustomTypes, &Pg)?;
    Ok(bound)
}

pub(super) fn parameters(query: &dyn QueryFragment<Pg>) -> crate::Result<Vec<Parameter>> {
    Ok(bound(query)?.binds.into_iter().map(Parameter).collect())
}

pub(super) fn render(query: &dyn QueryFragment<Pg>) -> crate::Result<(Shape, Vec<Parameter>)> {
    let (mut sql, bound) = (PgQueryBuilder::new(), bound(query)?);
    query.to_sql(&mut sql, &Pg)?;
    let types =
        bound.metadata.iter().map(|kind| kind.oid().ok().and_then(Type::from_oid).unwrap_or(Type::UNKNOWN));
    Ok((
        Shape { sql: sql.finish(), types: types.collect() },
        bound.binds.into_iter().map(Parameter).collect(),
    ))
}

pub(crate) struct Row(pub(super) tokio_postgres::Row);

pub(crate) struct Cell<'a>(Option<(&'a [u8], NonZeroU32)>);

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, bytes: &'a [u8]) -> Coded<Self> {
        Ok(Self(Some((bytes, kind.oid().try_into()?))))
    }

    fn from_sql_null(_: &Type) -> Coded<Self> {
        Ok(Self(None))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Field<'_, Pg> for Cell<'_> {
    fn field_name(&self) -> Option<&str> {
        None
    }

    fn value(&self) -> Option<PgValue<'_>> {
        self.0.as_ref().map(|(bytes, kind)| PgValue::new(bytes, kind))
    }
}

impl RowSealed for Row {}

impl RowIndex<usize> for Row {
    fn idx(&self, place: usize) -> Option<usize> {
        Some(place)
    }
}

/// No query reads a column by its name.
impl RowIndex<&str> for Row {
    fn idx(&self, _: &str) -> Option<usize> {
        None
    }
}

impl<'a> diesel::row::Row<'a, Pg> for Row {
    type Field<'f>
        = Cell<'f>
    where
        'a: 'f;
    type InnerPartialRow = Self;

    fn field_count(&self) -> usize {
        self.0.len()
    }

    fn get<'f, I>(&'f self, column: I) -> Option<Cell<'f>>
    where
        'a: 'f,
        Self: RowIndex<I>,
    {
        self.0.try_get(self.idx(column)?).ok()
    }

    fn partial_row(&self, columns: Range<usize>) -> PartialRow<'_, Self> {
        PartialRow::new(self, columns)
    }
}
