"""Users' files of records, in and out: tables, RIS, nbib and other programs' exports."""
