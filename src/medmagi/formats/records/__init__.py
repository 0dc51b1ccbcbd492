"""Users' files of records, in and out: tables, RIS and PubMed's nbib."""
