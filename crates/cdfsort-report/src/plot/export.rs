//! Exports a canvas as SVG, PDF and PNG. The last two are rendered from the SVG, so all three match.

use std::{
    cmp::Reverse,
    collections::HashMap,
    path::Path,
    sync::{Arc, LazyLock},
};

use krilla::{Document, geom::Size, page::PageSettings};
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg::{Options, Tree, fontdb::Database},
};

use super::Canvas;
use crate::{Error, Result, atomic::write_atomically};

/// The extensions that a [`RenderedFigure`] can be saved with.
pub const FIGURE_EXTENSIONS: [&str; 3] = ["svg", "pdf", "png"];
/// 216 dpi.
const PIXELS_PER_POINT: f32 = 3.0;

type EncodeResult = std::result::Result<Vec<u8>, Box<dyn std::error::Error>>;

static FONTS: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    fonts.load_font_data(dejavu::sans::bold().to_vec());
    // Fallbacks for names in scripts that DejaVu lacks.
    fonts.load_system_fonts();
    Arc::new(fonts)
});

/// A figure as SVG text and as a parsed tree.
pub struct RenderedFigure {
    pub svg: String,
    tree: Tree,
}

impl RenderedFigure {
    pub fn new(canvas: &Canvas) -> Result<Self> {
        let to_error = |cause: String| Error::Render { target: "a figure".to_owned(), cause };
        let svg = canvas.to_svg().map_err(to_error)?;
        // At 72 dpi, the tree's unit is the point.
        let options = Options { fontdb: FONTS.clone(), dpi: 72.0, ..Options::default() };
        let tree = Tree::from_str(&svg, &options).map_err(|cause| to_error(cause.to_string()))?;
        Ok(Self { svg, tree })
    }

    /// Atomically writes the figure in the format that the extension of `path` names.
    pub fn save_as(&self, path: &Path) -> Result<()> {
        let bytes = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(self.svg.clone().into_bytes()),
            Some("pdf") => self.to_pdf(),
            Some("png") => self.to_png(),
            _ => Err("the file name must end in .svg, .pdf or .png".into()),
        };
        let to_error = |cause| Error::Render { target: path.display().to_string(), cause };
        write_atomically(path, &bytes.map_err(|cause| to_error(cause.to_string()))?)
    }

    fn to_pdf(&self) -> EncodeResult {
        let size = Size::from_wh(self.tree.size().width(), self.tree.size().height())
            .ok_or("the figure has zero size")?;
        // pdflatex writes PDF 1.5, and warns when it includes a later version.
        let configuration = krilla::configure::ConfigurationBuilder::new()
            .with_version(krilla::configure::PdfVersion::Pdf15)
            .finish()
            .map_err(|cause| format!("{cause:?}"))?;
        let mut document =
            Document::new_with(krilla::SerializeSettings { configuration, ..Default::default() });
        let mut page = document.start_page_with(PageSettings::new(size));
        let mut surface = page.surface();
        surface
            .draw_svg(&self.tree, size, SvgSettings::default())
            .ok_or("the SVG cannot be converted to PDF")?;
        surface.finish();
        page.finish();
        Ok(document.finish().map_err(|cause| format!("{cause:?}"))?)
    }

    fn to_png(&self) -> EncodeResult {
        let size =
            self.tree.size().to_int_size().scale_by(PIXELS_PER_POINT).ok_or("the figure has zero size")?;
        let mut pixmap =
            Pixmap::new(size.width(), size.height()).ok_or("the figure is too large for a pixmap")?;
        pixmap.fill(resvg::tiny_skia::Color::WHITE);
        resvg::render(
            &self.tree,
            Transform::from_scale(PIXELS_PER_POINT, PIXELS_PER_POINT),
            &mut pixmap.as_mut(),
        );
        let (palette, indices) = quantize_colors(pixmap.data().as_chunks().0);

        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size.width(), size.height());
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_filter(png::Filter::NoFilter);
        encoder.set_palette(palette.iter().flat_map(|color| &color[..3]).copied().collect::<Vec<_>>());
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&indices)?;
        writer.finish()?;
        Ok(bytes)
    }
}

/// Returns a palette of the 256 most frequent colours, and the index of the nearest one for each pixel.
///
/// Unlike a general quantiser, this keeps every flat colour exact. The file is a third the size of a true-colour one.
fn quantize_colors(pixels: &[[u8; 4]]) -> (Vec<[u8; 4]>, Vec<u8>) {
    let pixel_runs: Vec<_> = pixels.chunk_by(|a, b| a == b).collect();
    let mut histogram = HashMap::<[u8; 4], usize>::new();
    for run in &pixel_runs {
        *histogram.entry(run[0]).or_default() += run.len();
    }
    let mut palette: Vec<_> = histogram.keys().copied().collect();
    palette.sort_by_key(|color| (Reverse(histogram[color]), *color));
    palette.truncate(256);

    let compute_distance = |a: &[u8; 4], b: &[u8; 4]| {
        (0..3).map(|channel| u32::from(a[channel].abs_diff(b[channel])).pow(2)).sum::<u32>()
    };
    let find_nearest = |color| {
        (0..palette.len()).min_by_key(|&index| compute_distance(&palette[index], color)).unwrap_or(0) as u8
    };
    let index_by_color: HashMap<_, _> = histogram.keys().map(|color| (*color, find_nearest(color))).collect();
    let mut indices = Vec::with_capacity(pixels.len());
    for run in &pixel_runs {
        indices.resize(indices.len() + run.len(), index_by_color[&run[0]]);
    }
    (palette, indices)
}
