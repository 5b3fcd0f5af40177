"""Public files of each format. The expected values were looked up in the files themselves."""

import pytest

import sigfold
from sigfold.readers.sheet import read_sheet

FILES = {
    "geo_series_matrix/GSE14520*": (43, 22268, "log", None),
    "geo_series_matrix/GSE42872*": (6, 33297, "log", None),
    "geo_soft/GDS507*": (17, 22645, "linear", None),
    "gct/Leukemia*.gct": (48, 9020, "linear", ("ALL_2", "AADAC", -49)),
    "gct/test_l1000*": (377, 978, "log", None),
    "gct/test_p100*": (96, 96, "log", None),
    "gct/mini*": (6, 6, "log", None),
    "gct/test_v1*": (5, 10, "log", ("LJP005_A375_24H_X1_B19:A04", "200814_at", 11.3336)),
    "featurecounts/bacterial_counts.txt": (
        9,
        3683,
        "counts",
        ("DlpsB_2", "gene-ACX60_RS00005", 16389),
    ),
    "featurecounts/small*": (8, 20, "counts", ("UNT_SRR1039512_subset", "CFL1P6", 2)),
    "htseq/extra*": (1, 3551, "counts", ("extra_columns", "gene-PSHA_p0013", 822)),
    "htseq/plain*": (1, 57773, "counts", ("plain", "ENSG00000000003", 1456)),
    "htseq/with*": (1, 49768, "counts", ("with_header", "NIST_ConsensusVector", 1859)),
    "h5ad/*0.5.0*": (700, 765, "log", None),
    "h5ad/*0.7.8*": (30, 20, "log", None),
    "h5ad/cellxgene*": (100, 100, "log", None),
    "excel/Two*": (20, 1000, "log", ("column4", "g1", 1.097650142)),
    "excel/khan-*": (63, 198, "log", ("sample1", "GENE1", 0.773343723)),
    "excel/khanbatch*": (63, 197, "log", ("sample63", "GENE2", -3.007804855)),
    "qpcr/htqpcr_SDS*": (1, 191, "ct", None),
    "qpcr/htqpcr_sample1*": (1, 191, "ct", None),
    "qpcr/htqpcr_CFX*": (47, 3, "ct", ("1-SI1", "GLP1", 36.22)),
    "qpcr/htqpcr_Light*": (None, 1, "ct", None),
    "qpcr/htqpcr_BioMark*": (5, 4, "ct", None),
    "qpcr/ddct_Exp*": (2, 3, "ct", ("Sample1", "Gene3", (35.52575 + 35.083927 + 36.5687) / 3)),
    "qpcr/ddct_Quant*": (7, 168, "ct", ("Sample1", "Hs00559368_m1", 29.527)),
    "qpcr/*example04*": (2, 1, "ct", ("5K", "RNase P", 27.211)),
    "qpcr/*example11*": (5, 2, "ct", ("3200", "IPC", 29.894484)),
    "qpcr/cfxmaestro*": (12, 2, "ct", ("M3905 R Ctx", "FAM", 21.145153)),
    "qpcr/untidy*": (18, 5, "ct", ("RD1", "GENE1", 29.748589)),
    "qpcr/*Ct_long*": (64, 20, "ct", ("AAA19", "ANGPT2", float("inf"))),
    "qpcr/*Ct_wide*": (64, 19, "ct", ("AAA14", "ANGPT2", float("inf"))),
}


@pytest.mark.parametrize("pattern", FILES)
def test_shape_scale_and_a_value(formats, pattern):
    n_samples, n_genes, scale, spot = FILES[pattern]
    dataset = sigfold.read_dataset(*formats.glob(pattern))
    assert n_samples in (None, len(dataset.sample_ids))
    assert n_genes in (None, len(dataset.gene_ids))
    assert dataset.scale == scale
    if spot:  # Instruments print their means to three decimals.
        assert dataset.expression.loc[spot[:2]] == pytest.approx(spot[2], abs=1e-3)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("geo_series_matrix/GSE99709*", "supplementary files"),
        ("geo_soft/GPL97*", "`annotation`"),
        ("h5ad/*no_x*", "no expression values"),
        ("gmt/*", "gene sets"),
        ("featurecounts/*.summary", "summary"),
        ("affymetrix/cel_v4*/*", "`cdf`"),
    ],
)
def test_files_without_values_are_refused(formats, pattern, cause):
    with pytest.raises(sigfold.InputError, match=cause):
        sigfold.read_dataset(*formats.glob(pattern))


@pytest.mark.parametrize(
    "pattern",
    [
        "*/GSE42872*",
        "gct/test_p100*",
        "*/*0.7.8*",
        "*/khan-*",
        "*/untidy*",
        "*/cel_calvin/*-1-*",
        "htseq/extra*",
    ],
)
def test_truncated_copies_are_refused(formats, write, pattern):
    content = next(formats.glob(pattern)).read_bytes()
    cdf = formats / "affymetrix/cdf_binary/Test3.CDF"
    with pytest.raises(sigfold.InputError, match="truncated"):
        sigfold.read_dataset(write("cut", content[: len(content) * 4 // 5]), cdf=cdf)


def test_ragged_characteristics_stay_under_their_keys(formats):
    sheet = read_sheet(formats / "geo_series_matrix/GSE157103_series_matrix.txt")
    columns = dict(zip(sheet.names, sheet.columns, strict=True))
    assert set(columns["icu"]) == {"yes", "no"}  # Under a tag that was edited to end in ch12.
    assert columns["cell type"] == ["leukocyte"] * 126
    assert sum(cells.count("") for cells in sheet.columns) == 1


def test_a_dataset_with_its_platform(formats):
    folder = formats / "geo_soft"
    dataset = sigfold.read_dataset(folder / "GDS507.soft.gz", annotation=folder / "GPL97.annot.gz")
    assert dataset.recipe["probes"]["PRPF8"] == ["200000_s_at"]
    assert dataset.samples["disease state"].value_counts().to_dict() == {"RCC": 9, "normal": 8}
