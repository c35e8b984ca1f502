//! Decodes every row of some binlogs with the crate mysql_common, and prints how many there are.
use mysql_common::binlog::{consts::BinlogVersion, events::EventData, BinlogFile};
use std::{env, fs::File, hint::black_box, io};

fn main() -> io::Result<()> {
    let mut rows = 0u64;
    for path in env::args().skip(1) {
        let mut file = BinlogFile::new(BinlogVersion::Version4, io::BufReader::with_capacity(1 << 20, File::open(path)?))?;
        while let Some(event) = file.next() {
            if let Some(EventData::RowsEvent(changes)) = event?.read_data()? {
                let table = file.reader().get_tme(changes.table_id()).expect("a table map comes first");
                for row in changes.rows(table) {
                    black_box(row?);
                    rows += 1;
                }
            }
        }
    }
    println!("{rows} rows");
    Ok(())
}
