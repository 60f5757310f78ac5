"""The formats of tables other than delimited text: each turns a file's bytes into `Table`s."""
