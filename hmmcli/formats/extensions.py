"""What a file's extension promises."""

from hmmcli.formats.files import split_extension

MODEL = "a model"
SPREADSHEET = "a spreadsheet"
_EXTENSIONS_OF_KIND = {
    "tsv": ".tsv",
    "csv": ".csv",
    "json": ".json",
    "jsonl": ".jsonl .ndjson",
    "markdown": ".md .markdown",
    "latex": ".tex",
    "tagged": ".tagged",
    "columns": ".conll",
    "conllu": ".conllu",
    "fasta": ".fa .fasta .fna .faa",
    "bed": ".bed",
    "bedgraph": ".bedgraph .bg",
    "dot": ".dot .gv",
    MODEL: ".yaml .yml .npz",
    "a picture": ".png .svg .pdf .jpg .jpeg .gif .tif .tiff .webp .eps .ps .bmp",
    SPREADSHEET: ".xlsx .xls .xlsm .xlsb .ods .numbers",
    "a document": ".html .htm .xml .doc .docx .odt .rtf .toml",
    "a genome track": (
        ".gff .gff3 .gtf .wig .bw .bigwig .bb .bigbed .vcf .bcf .sam .bam .cram .fastq .fq"
    ),
    "binary data": (
        ".parquet .feather .arrow .h5 .hdf5 .npy .pkl .pickle "
        ".rds .rdata .sav .dta .mat .db .sqlite .zip .tar .7z"
    ),
}


def kind_of(path: str) -> str | None:
    """One of our formats, or a few words for another's. None for `.txt` and the like."""
    extension = split_extension(path).extension
    for kind, extensions in _EXTENSIONS_OF_KIND.items():
        if extension in extensions.split():
            return kind
    return None
