// A deposit on tokio-postgres, whose two reads are pipelined. With "locked" it locks the row.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut client, connection) = tokio_postgres::connect(&std::env::var("DATABASE_URL")?, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    let lock = if std::env::args().any(|arg| arg == "locked") { "FOR UPDATE" } else { "" };
    let read = format!("SELECT balance FROM accounts WHERE id = 1 {lock}");
    let transaction = client.transaction().await?;
    let (account, _) = tokio::try_join!(
        transaction.query_one(&read, &[]),
        transaction.query_one("SELECT count(*) FROM accounts", &[]),
    )?;
    let balance: i32 = account.get(0);
    transaction.execute("UPDATE accounts SET balance = $1 WHERE id = 1", &[&(balance + 1)]).await?;
    Ok(transaction.commit().await?)
}
