/* Adjusts the exposure of a series of pictures. It has two planted flaws: a slow line and a leak. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 2048, PICTURES = 24, LEVELS = 256, PREVIEW_SIDE = 256 };

struct preview {
    float pixels[PREVIEW_SIDE][PREVIEW_SIDE];
};

static float picture[SIDE][SIDE];

static void develop(uint64_t seed)
{
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            for (int round = 0; round < 40; round++)
                seed = seed * 6364136223846793005u + 1442695040888963407u;
            picture[row][column] = (float)(seed >> 56);
        }
}

static void expose(float gain)
{
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            picture[row][column] *= gain; /* The hot line: it walks against the layout. */
}

static int commonest_level(void)
{
    long *counts = calloc(LEVELS, sizeof *counts);
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            counts[(int)picture[row][column] % LEVELS]++;
    int commonest = 0;
    for (int level = 1; level < LEVELS; level++)
        if (counts[level] > counts[commonest])
            commonest = level;
    free(counts);
    return commonest;
}

static struct preview *make_preview(void)
{
    struct preview *preview = malloc(sizeof *preview); /* The leak: no caller frees it. */
    for (int row = 0; row < PREVIEW_SIDE; row++)
        memcpy(preview->pixels[row], picture[row], sizeof preview->pixels[row]);
    return preview;
}

int main(void)
{
    double corners = 0;
    long levels = 0;
    develop(1);
    for (int number = 0; number < PICTURES; number++) {
        expose(number % 2 ? 0.8f : 1.25f);
        corners += make_preview()->pixels[0][0];
    }
    for (int number = 0; number < 4 * PICTURES; number++)
        levels += commonest_level();
    printf("%.1f %ld\n", corners, levels);
    return 0;
}
