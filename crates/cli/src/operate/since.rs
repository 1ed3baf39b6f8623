//! The value of `--since`.

use longhaul_core::{Time, duration};

pub fn now() -> Time {
    Time::from_millis(jiff::Timestamp::now().as_millisecond())
}

pub fn parse(text: &str) -> Result<Time, String> {
    let text = text.trim();
    let time = Time::parse(text).or_else(|| Time::parse(&format!("{text}T00:00:00Z")));
    let time = match time {
        Some(time) => time,
        None => {
            let fix = "or give a time like 2027-01-02T10:00:00Z";
            now() - duration::parse(text).map_err(|error| format!("it {error}, {fix}"))?
        }
    };
    Ok(time.max(Time::default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_a_time_a_date_or_how_long_ago() {
        let read = |text| parse(text).map(|time| time.to_string());
        assert_eq!(read("2027-01-02T12:00:00+02:00").unwrap(), "2027-01-02T10:00:00Z");
        assert_eq!(read("2027-01-02").unwrap(), "2027-01-02T00:00:00Z");
        assert_eq!(read("9999999d").unwrap(), "1970-01-01T00:00:00Z");
        assert!(read("15").unwrap_err().contains("needs a unit"));
    }
}
