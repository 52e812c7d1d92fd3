//! Dates: days since 1970 in the proleptic Gregorian calendar.

use chrono::{Datelike, NaiveDate};
use ferro_vector::DataType;

use super::Call;
use crate::Kernel;
use crate::kernel::Missing;

pub fn bind(call: &Call) -> Option<Kernel> {
    Some(match call.name {
        "year" => field(|date| date.year() as u32),
        "quarter" => field(|date| date.quarter()),
        "month" => field(|date| date.month()),
        "day" => field(|date| date.day()),
        "dayofyear" => field(|date| date.ordinal()),
        "dayofweek" => field(|date| date.weekday().number_from_sunday()),
        "weekofyear" => field(|date| date.iso_week().week()),
        _ => return None,
    })
}

fn field(extract: impl Fn(NaiveDate) -> u32 + Send + Sync + 'static) -> Kernel {
    Kernel::try_unary(DataType::Int, Missing::Decline, move |days| {
        NaiveDate::from_epoch_days(days).map(&extract)
    })
}
