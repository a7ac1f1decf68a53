"""The program that draws an SVG, which `imaging.svg_process` runs under limits of time and memory.

resvg does the drawing, but it knows little CSS and no HTML. So the document is first rewritten in the plain SVG that
resvg does know. This package imports nothing else of ours but `frozen`, so that it starts quickly.
"""
