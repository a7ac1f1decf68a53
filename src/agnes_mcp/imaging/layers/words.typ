// Fits paragraphs into a room, or draws those that have been placed. One point is one pixel.
// All that a user wrote comes as JSON, and so is never read as markup.
#let job = json(bytes(sys.inputs.job))

#let styled(paragraph, size, body, ..more) = {
  // Each line's box is as high as the distance between lines, with the letters in its middle.
  let half = paragraph.line_height / 2
  set text(
    font: paragraph.typeface.families.map(name => if name == paragraph.typeface.latin_family { (name: name, covers: "latin-in-cjk") } else { name }),
    size: size * 1pt,
    weight: if paragraph.is_bold { 700 } else { 400 },
    lang: paragraph.language,
    dir: if paragraph.is_right_to_left { rtl } else { ltr },
    top-edge: (half + 0.36) * 1em,
    bottom-edge: (0.36 - half) * 1em,
    hyphenate: false,
    overhang: false,
    ..more,
  )
  // Korean has spaces, and a word of it is not broken as a Chinese one may be.
  show regex("[\p{Hangul}]{2,8}"): box
  par(leading: 0pt, linebreaks: "simple", body)
}

#let measured(paragraph, size, width) = {
  let box = measure(styled(paragraph, size, paragraph.text), width: width * 1pt)
  (size: size, width: box.width.pt(), lines: int(calc.round(box.height.pt() / size / paragraph.line_height)))
}

#let widest_word(paragraph) = calc.max(0, ..paragraph.words.map(word => measure(styled(paragraph, 100, word)).width.pt() / 100))

// The narrowest setting that has no more lines, so that they are of like length and none is a lone character.
#let balanced(paragraph, setting, widest) = {
  let (narrow, best) = (calc.max(widest * setting.size, setting.width / 2), setting)
  for _ in range(if setting.lines > 1 { 5 } else { 0 }) {
    let width = (narrow + best.width) / 2
    let tried = measured(paragraph, setting.size, width)
    if tried.lines <= setting.lines { best = tried } else { narrow = width }
  }
  best
}

#let fitted(paragraphs, width, height) = {
  let widest = paragraphs.map(widest_word)
  let scale = calc.min(1, ..paragraphs.zip(widest).map(((paragraph, word)) => width / calc.max(1, word * paragraph.size)))
  while true {
    let settings = paragraphs.map(paragraph => measured(paragraph, paragraph.size * scale, width))
    let pairs = paragraphs.zip(settings)
    let needed = pairs.map(((paragraph, it)) => it.size * (paragraph.gap + it.lines * paragraph.line_height)).sum()
    let has_few_lines = scale < 0.7 or pairs.all(((paragraph, it)) => it.lines <= paragraph.most_lines)
    if (needed <= height and has_few_lines) or scale < 0.002 {
      return pairs.zip(widest).map((((paragraph, it), word)) => balanced(paragraph, it, word))
    }
    scale *= if needed > 2 * height { 0.8 } else { 0.95 }
  }
}

#set page(width: job.width * 1pt, height: job.height * 1pt, margin: 0pt, fill: none)

#if "paragraphs" in job {
  context [#metadata(fitted(job.paragraphs, job.width, job.height)) <settings>]
} else {
  let draw(it, colour, thickness) = place(dx: it.left * 1pt, dy: it.top * 1pt, block(width: it.width * 1pt, {
    set align((left: left, center: center, right: right).at(it.align))
    let line = if thickness > 0 { (paint: rgb(..colour), thickness: thickness * 1pt, join: "round") }
    styled(it.paragraph, it.size, it.paragraph.text, fill: rgb(..colour), stroke: line)
  }))
  for it in job.texts.filter(it => it.outline != none) { draw(it, it.outline, 0.3 * it.size) }
  for it in job.texts { draw(it, it.colour, if it.paragraph.has_no_bold_font { 0.03 * it.size } else { 0 }) }
}
